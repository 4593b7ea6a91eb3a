// The environment that a node's ranks start with: the launcher's, what mpiexec's options change in
// it, and what tells them their place.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "proto/v1/job.pb.h"

namespace mpid::daemon {

// `entries` are NAME=VALUE.
void SetVariable(std::vector<std::string>& entries, absl::string_view name,
                 absl::string_view value);

const v1::ProgramContext& ContextOf(const v1::Assignment& job, uint32_t rank);

// `attach_ticket` is the value of proto::kAttachVariable.
std::vector<std::string> RankEnvironment(const v1::Assignment& job, uint32_t rank,
                                         const std::string& attach_ticket);

}  // namespace mpid::daemon
