// What a job's description and settings ask of one node's data plane.
#pragma once

#include <cstdint>
#include <vector>

#include "daemon/data_plane/data_plane.h"
#include "daemon/worker/binding/placement.h"
#include "proto/v1/job.pb.h"

namespace mpid::daemon {

// The nodes that have ranks, in the order of their first.
std::vector<uint32_t> DataNodes(const v1::JobSpec& spec);

// For one of those, without the callbacks.
DataPlaneOptions OptionsFor(const v1::Assignment& job, const std::vector<uint32_t>& data_nodes,
                            const NodeProfile& profile);

}  // namespace mpid::daemon
