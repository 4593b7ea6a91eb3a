// Turns mpiexec's options into a job: its placement, settings and environment.
#pragma once

#include "absl/status/statusor.h"
#include "launcher/mpiexec/options.h"

namespace mpid::launcher {

absl::StatusOr<v1::Assignment> PlanJob(const Options& options);

}  // namespace mpid::launcher
