// Reads the settings in proto/setting_table.h into a job's description.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/setting_table.h"
#include "proto/v1/job.pb.h"

namespace mpid::proto {

// A variable that is unset or empty has its default. An error names the variable and its value.
absl::StatusOr<v1::Settings> SettingsFromEnvironment();

// Gives `variable` the value `text`. An error calls it `name`, which may be an option's.
absl::Status ApplySetting(absl::string_view variable, absl::string_view name,
                          absl::string_view text, v1::Settings& settings);
// What is set in `from` replaces what `to` has.
void MergeSettings(const v1::Settings& from, v1::Settings& to);

// A few lines on each, for --help.
std::string DescribeSettings();

// A whole number from 1 to `most`. The error says that `name` must be one.
absl::StatusOr<uint32_t> ParseCount(absl::string_view name, absl::string_view text, uint32_t most);

absl::string_view NameOf(v1::Progress progress);

}  // namespace mpid::proto
