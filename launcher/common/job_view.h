// Shows the status of jobs, to people and to programs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "proto/v1/job.pb.h"

namespace mpid::launcher {

using Jobs = google::protobuf::RepeatedPtrField<v1::JobStatus>;

using Row = std::vector<std::string>;
// With its columns lined up, and control characters escaped.
std::string Table(std::vector<Row> rows);

std::string NameOf(v1::RankState state);
// The name, or else the number.
std::string UserName(uid_t uid);

// A row for each rank. It has a column for the user if any job is somebody else's.
std::string JobsAsTable(const Jobs& jobs);

// docs/running.md lists the keys. Bytes that are not UTF-8 become U+FFFD.
std::string JobsAsJson(const Jobs& jobs);
std::string JobAsJson(const v1::JobStatus& job);
// In quotes.
std::string JsonString(absl::string_view text);

}  // namespace mpid::launcher
