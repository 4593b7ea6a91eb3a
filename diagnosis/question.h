// The limits of a question about a job, on which mpictl, mpid and the workers agree.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::diagnosis {

inline constexpr uint32_t kMostSampleMilliseconds = 5000;
inline constexpr uint32_t kMostQueueEntries = 10'000;
inline constexpr size_t kMostFindingsBytes = size_t{15} << 20;
inline constexpr char kTooMuch[] = "there is too much to show at once; ask for fewer ranks";

absl::Status Validate(const v1::Question& question);

// How long a node may take over its own findings. Whoever asks it allows a second more, and so on.
std::chrono::milliseconds TimeAllowedFor(const v1::Question& question);

}  // namespace mpid::diagnosis
