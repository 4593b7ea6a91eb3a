// The MPID_* variables that users set. One table reads, checks and describes them all.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/v1/job.pb.h"

namespace mpid::proto {

inline constexpr uint32_t kMaxVirtualNodes = 256;

// A variable that is unset or empty has its default. An error names the variable and its value.
absl::StatusOr<v1::Settings> SettingsFromEnvironment();

// A few lines on each, for --help.
std::string DescribeSettings();

// A whole number from 1 to `most`. The error says that `name` must be one.
absl::StatusOr<uint32_t> ParseCount(absl::string_view name, absl::string_view text, uint32_t most);

// "FIRST-LAST", or with a colon.
absl::Status ParsePorts(absl::string_view name, absl::string_view text, v1::Settings& settings);

absl::string_view NameOf(v1::Progress progress);

}  // namespace mpid::proto
