// The environment that a node's ranks start with: the launcher's, and what tells them their place.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/v1/job.pb.h"

namespace mpid::daemon {

// `attach_ticket` is the value of proto::kAttachVariable.
std::vector<std::string> RankEnvironment(const v1::Assignment& job, uint32_t rank,
                                         const std::string& attach_ticket);

}  // namespace mpid::daemon
