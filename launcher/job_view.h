// Shows the status of jobs, to people and to programs.
#pragma once

#include <string>

#include "proto/v1/job.pb.h"

namespace mpid::launcher {

using Jobs = google::protobuf::RepeatedPtrField<v1::JobStatus>;

// A row for each rank.
std::string JobsAsTable(const Jobs& jobs);

// docs/running.md lists the keys. Bytes that are not UTF-8 become U+FFFD.
std::string JobsAsJson(const Jobs& jobs);
std::string JobAsJson(const v1::JobStatus& job);

}  // namespace mpid::launcher
