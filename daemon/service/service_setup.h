// What the service needs of its node: a log, and its sockets.
#pragma once

#include "absl/status/statusor.h"
#include "daemon/service/config.h"
#include "proto/daemon_address.h"

namespace mpid::daemon {

absl::Status OpenLog(const Config& config);

struct ServiceSockets {
  proto::DaemonSockets sockets;
  bool activated = false;  // They are systemd's, which keeps them open between two mpids.
  shm::UniqueFd lock;      // Keeps a second service off this node.
};

// Takes those that systemd passes, or else binds them.
absl::StatusOr<ServiceSockets> OpenServiceSockets();

}  // namespace mpid::daemon
