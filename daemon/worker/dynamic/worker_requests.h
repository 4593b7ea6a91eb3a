// Answers the worker requests of this node's ranks: the worker's side of proto/worker_request.h.
#pragma once

#include <cstdint>
#include <vector>

#include "daemon/worker/dynamic/courier.h"
#include "daemon/worker/dynamic/holds.h"
#include "daemon/worker/dynamic/ports.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

// What a worker request may need.
struct WorkerRequestDesk {
  const v1::Assignment& job;
  const v1::Assignment& world;  // The asking rank's.
  uint32_t cpus;
  WorldStore& worlds;
  Courier& courier;
  Holds& holds;
  Ports& ports;
};

void RunWorkerRequest(const WorkerRequestDesk& desk, ops::ProcessId rank,
                      std::vector<shm::UniqueFd> descriptors);

}  // namespace mpid::daemon
