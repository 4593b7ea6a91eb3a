// Makes and reads a job's description.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/v1/job.pb.h"

namespace mpid::proto {

inline constexpr uint32_t kMaxRanks = uint32_t{1} << 20;

// A new job with this process's user, settings, environment, folder and limits. It has no programs
// and no nodes yet.
absl::StatusOr<v1::Assignment> NewJob();

// Random, and not 0.
uint32_t NewWorldId();

// Says what is wrong with an assignment that came from another process.
absl::Status Validate(const v1::Assignment& assignment);

uint32_t JobSize(const v1::JobSpec& spec);
// The index of the program that `rank` runs.
int ProgramOf(const v1::JobSpec& spec, uint32_t rank);
// The place of `rank` among those of `node`, if it is there.
std::optional<uint32_t> LocalRank(const v1::Node& node, uint32_t rank);
// The id as users see it.
std::string JobName(uint32_t id);

// 128 random bits, in hexadecimal.
std::string NewSecret();

// `text` with its control characters escaped, so that it cannot act on a terminal or forge a line.
std::string Printable(absl::string_view text);

}  // namespace mpid::proto
