// Serves the node's figures to Prometheus. Whoever reaches the port may read them, so they name no
// job and no user.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/service/job_table.h"

namespace mpid::daemon {

// On threads of its own, for as long as the result is kept. `address` is as "127.0.0.1:9470".
absl::StatusOr<std::shared_ptr<void>> ServeMetrics(const std::string& address,
                                                   const JobTable& jobs);

}  // namespace mpid::daemon
