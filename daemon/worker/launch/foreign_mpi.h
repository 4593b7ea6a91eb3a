// Notices a rank that starts another MPI, which would otherwise run as a job of one rank.
//
// The ranks inherit one socket, and variables that lead other MPIs to it as they start. MPICH and
// its descendants take it for their launcher, and wait there for an answer. Open MPI is made to
// fail, and to complain there. The kernel says which process wrote. Nothing is polled, so it costs
// other programs nothing, and it finds a library that is loaded late or linked statically.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "os/event_loop.h"

namespace mpid::daemon {

class ForeignMpiTrap {
 public:
  // `what` continues a sentence about the process, and says how to mend it.
  using OnCatch = std::function<void(pid_t process, const std::string& what)>;

  ForeignMpiTrap(os::EventLoop& loop, OnCatch on_catch)
      : loop_(loop), on_catch_(std::move(on_catch)) {}

  // Children that the worker starts from now on inherit the socket.
  absl::Status Open();
  // `environment` is a rank's, as NAME=VALUE.
  void LayIn(std::vector<std::string>& environment) const;
  int ranks_end() const { return ranks_end_.get(); }
  // Reports now what has been caught. Call it before judging how a rank ended.
  void Check();

 private:
  os::EventLoop& loop_;
  OnCatch on_catch_;
  shm::UniqueFd ranks_end_;
  shm::UniqueFd own_end_;
  os::Subscription watch_;
  pid_t last_caught_ = 0;
};

}  // namespace mpid::daemon
