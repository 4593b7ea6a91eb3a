// The TCP sockets between a job's workers on different hosts. An address is "HOST:PORT".
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "proto/v1/job.pb.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

struct TcpListener {
  shm::UniqueFd socket;  // It never blocks.
  std::string address;
};

// Listens where the host `caller` can reach this one: on the interface that `settings` names, or
// else on the one that leads to `caller`. If that name does not resolve here, as with an alias of
// ssh's, it listens on all, under this host's name.
absl::StatusOr<TcpListener> ListenFor(const std::string& caller, const v1::Settings& settings);

// Gives up after a few seconds.
absl::StatusOr<shm::UniqueFd> Dial(const std::string& address, const v1::Settings& settings);

// Sends small messages at once, and outlasts an outage as long as the node time-out.
void TuneLink(int socket, const v1::Settings& settings);

}  // namespace mpid::daemon
