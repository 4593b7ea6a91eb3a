// The share of CPU time that control groups allow this process, as a container's --cpus sets it.
#pragma once

#include <optional>
#include <string>

namespace mpid::daemon {

// In CPUs: the least that its group or any above allows. Nothing if none has a quota. A test gives
// a `root` under which it has made up /proc and /sys.
std::optional<double> CpuQuota(const std::string& root = "");

}  // namespace mpid::daemon
