// Serves proto/v1/daemon.proto, with gRPC's health and reflection services.
//
// gRPC cannot tell who calls on a unix socket, and the descriptor's number that it does tell may be
// another user's by the time that a call runs. So each local user has a gRPC server of their own,
// which is handed connections that are already identified, and has its own quota of threads.
#pragma once

#include <map>
#include <memory>

#include "absl/status/status.h"
#include "daemon/service/calls.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

// For one thread to use.
class ApiServer {
 public:
  explicit ApiServer(const Node& node);
  ~ApiServer();

  // For other nodes' daemons, by mutual TLS.
  absl::Status Listen();
  void Serve(shm::UniqueFd connection, const Caller& caller);
  // Waits a while for the calls that are under way.
  void Finish();

 private:
  class Service;

  void RetireIdleServices();

  const Node& node_;
  std::unique_ptr<Service> network_;
  std::map<Caller, std::unique_ptr<Service>> local_;
};

}  // namespace mpid::daemon
