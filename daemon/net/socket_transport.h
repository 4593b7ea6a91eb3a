#pragma once

#include <memory>

#include "daemon/net/transport.h"

namespace mpid::daemon {

// Transport on unix sockets, between the workers of two jobs on one machine, which so need no TCP
// port. The kernel says who the peer is, so there is no use for secrets: it must be this user.
std::unique_ptr<Transport> OpenSocketTransport(TransportOptions options);

}  // namespace mpid::daemon
