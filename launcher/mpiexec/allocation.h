// The hosts that a batch system has given this job: Slurm, PBS or LSF.
#pragma once

#include "absl/status/statusor.h"
#include "launcher/mpiexec/hosts.h"

namespace mpid::launcher {

struct Allocation {
  Hosts hosts;  // Empty outside of one.
  bool is_slurms = false;
};

absl::StatusOr<Allocation> AllocationFromEnvironment();

}  // namespace mpid::launcher
