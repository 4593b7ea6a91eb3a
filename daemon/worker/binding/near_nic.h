// Where a lane's thread runs, on a node that has a core to spare for it.
#pragma once

#include <string>

#include "daemon/worker/binding/machine.h"

namespace mpid::daemon {

// For the first device in a link's `means`, such as "rc_mlx5/mlx5_0:1, tcp/eth0". Empty if that is
// no card. `classes` is the kernel's folder of kinds of device.
Cpus CpusNearNic(const std::string& means, const std::string& classes = "/sys/class");

// Those of the `allowed` that are `near`, and that no rank is bound to unless all are. Empty if the
// lane is best left to the kernel: a free CPU far away is better than a rank's own.
Cpus CpusForLane(const Cpus& near, const Cpus& allowed, const Cpus& bound);

}  // namespace mpid::daemon
