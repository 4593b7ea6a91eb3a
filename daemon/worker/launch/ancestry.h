#pragma once

#include <sys/types.h>

#include <vector>

namespace mpid::daemon {

// The latest process that all of these descend from, or 0 if that is the first of all or cannot be
// seen.
pid_t CommonAncestor(const std::vector<pid_t>& processes);

}  // namespace mpid::daemon
