// mpictl's commands that look into a job, or act on one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "proto/daemon_client.h"

namespace mpid::launcher {

// What their command lines say.
struct JobOptions {
  std::string job;  // If empty, the only one that the user sees.
  std::string ranks;
  bool json = false;
  bool graphviz = false;
  bool full = false;
  uint32_t limit = 20;
  double interval = 1;
  std::optional<uint32_t> count;
  std::string signal;
};

using JobCommand = absl::Status(const proto::Endpoint& daemon, const JobOptions& options);

JobCommand Ps;
JobCommand Finished;
JobCommand Names;
JobCommand Why;
JobCommand Queues;
JobCommand Stacks;
JobCommand Traffic;
JobCommand Top;
JobCommand Signal;
JobCommand Kill;

}  // namespace mpid::launcher
