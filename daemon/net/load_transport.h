#pragma once

#include <memory>

#include "daemon/net/transport.h"

namespace mpid::daemon {

// Loads the UCX plug-in of this installation. It changes the environment, so no other thread may
// be using that. Throws std::runtime_error.
std::unique_ptr<BlockTransport> LoadTransport(TransportOptions options);

}  // namespace mpid::daemon
