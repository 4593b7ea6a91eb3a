// Starts a job's first processes.
#pragma once

#include <sys/types.h>

#include <optional>

#include "absl/status/statusor.h"
#include "proto/v1/job.pb.h"
#include "shm/unique_fd.h"

namespace mpid::launcher {

// The node of the rank that reads standard input, if one does.
std::optional<uint32_t> NodeOfInput(const v1::Assignment& job);

struct StartedJob {
  pid_t worker = 0;    // This node's, which starts everything else.
  shm::UniqueFd link;  // To that worker. Closing it kills the job.
  // The daemons of virtual nodes stay for as long as this is open.
  shm::UniqueFd daemons_lifeline;
};

// The worker is this process's child, so the ranks here inherit all that a child would.
absl::StatusOr<StartedJob> StartJob(v1::Assignment job);

}  // namespace mpid::launcher
