// Makes a job of ranks that no mpiexec has started: a singleton, or srun's tasks.
//
// Each such rank starts this program, with a socket to itself. Under srun, those programs meet by
// PMI, so libmpi need not speak it. The first on each node becomes the worker there, and the others
// hand it their sockets and exit.
#pragma once

#include <optional>

#include "daemon/worker/supervisor.h"

namespace mpid::daemon {

struct FoundJob {
  v1::Assignment job;
  Supervisor::Sockets sockets;
};

// Both throw std::runtime_error, and then leave `rank` open to be told.
FoundJob SingletonJob(shm::UniqueFd& rank);
// Empty unless this process is to be its node's worker.
std::optional<FoundJob> JoinByPmi(shm::UniqueFd& rank, shm::UniqueFd pmi_socket);

}  // namespace mpid::daemon
