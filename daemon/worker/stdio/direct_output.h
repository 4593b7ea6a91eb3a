// The output of spawned ranks in a job that has no launcher. It goes where that of the process that
// started the worker does.
#pragma once

#include "proto/v1/worker.pb.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

class DirectOutput {
 public:
  // Takes this process's standard output for itself, so that no library writes there.
  DirectOutput();

  // It waits for a slow reader, as the ranks themselves would.
  void Write(const v1::Output& output) const;

 private:
  shm::UniqueFd out_;
  shm::UniqueFd errors_;
};

}  // namespace mpid::daemon
