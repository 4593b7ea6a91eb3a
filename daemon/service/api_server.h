// Serves proto/v1/daemon.proto. It listens nowhere itself: gRPC cannot tell who calls on a unix
// socket, so it is handed connections whose caller is already checked.
#pragma once

#include <memory>

#include "daemon/service/job_table.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

class ApiServer {
 public:
  explicit ApiServer(const JobTable& jobs);
  ~ApiServer();

  void Serve(shm::UniqueFd connection);

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace mpid::daemon
