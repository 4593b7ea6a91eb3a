// What the plug-in changes in UCX for the whole process: its log, and its TCP sockets.
#pragma once

#include <ucs/type/status.h>

#include <string>

#include "daemon/net/transport.h"

namespace mpid::daemon::ucx {

// Before UCX is started. The first options count.
void InstallHooks(const TransportOptions& options);
// Calls into UCX on this thread may throw std::runtime_error, as on that of InstallHooks.
void AllowThrowing();

// With the last thing that UCX has complained of on this thread.
std::string Explain(ucs_status_t status);
// Throws std::runtime_error unless all is well. `what` completes "UCX cannot".
void Check(ucs_status_t status, const std::string& what);

}  // namespace mpid::daemon::ucx
