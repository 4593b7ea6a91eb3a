// mpid's main loop: admits callers by their credentials, and decides when to exit.
#pragma once

#include "proto/daemon_address.h"

namespace mpid::daemon {

enum class Lifetime {
  kUntilSignal,  // Started by hand.
  kWhileUsed,    // Started for a user's jobs: it waits a moment for the next one.
  kOneJob,       // Started for one job: it stays while its standard input is open, or a worker is.
};

// Exits without tidying up, since it has nothing on disk and its jobs go on without it.
[[noreturn]] void RunDaemon(const proto::DaemonSockets& sockets, Lifetime lifetime);

}  // namespace mpid::daemon
