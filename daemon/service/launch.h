// mpid's part in starting a job on several nodes. Each worker asks its own mpid for the workers
// below it; that mpid calls theirs, and each of those starts one.
#pragma once

#include "absl/status/status.h"
#include "daemon/service/config.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

// An error names the first node that failed.
absl::Status StartOnOtherNodes(const v1::StartWorkers& request, const Config& config);

// Returns once the new worker has reached the one above it.
absl::Status StartOnThisNode(v1::Assignment assignment, const Config& config);

}  // namespace mpid::daemon
