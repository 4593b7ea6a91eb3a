// Decides how many ranks each program has, which node each is on, and how the nodes are reached.
#pragma once

#include "absl/status/status.h"
#include "launcher/mpiexec/options.h"
#include "proto/v1/job.pb.h"

namespace mpid::launcher {

// Gives `spec`, which has its settings, its programs and nodes.
absl::Status PlaceJob(const Options& options, v1::JobSpec& spec);

}  // namespace mpid::launcher
