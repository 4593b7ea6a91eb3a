// mpid's main loop: admits callers by their credentials, and decides when to exit.
#pragma once

#include "daemon/service/config.h"
#include "proto/daemon_address.h"

namespace mpid::daemon {

enum class Lifetime {
  kUntilStopped,  // The service, or one that is started by hand.
  kActivated,     // The service, on sockets that systemd holds.
  kWhileUsed,     // Started for a user's jobs: it waits a moment for the next one.
  kOneJob,        // Started for one job: it stays while its standard input is open, or a worker is.
};

// Exits without tidying up, since its jobs go on without it.
[[noreturn]] void RunDaemon(const proto::DaemonSockets& sockets, const Config& config,
                            Lifetime lifetime);

}  // namespace mpid::daemon
