#include "daemon/worker/binding/cpu_quota.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <fstream>
#include <vector>

namespace mpid::daemon {
namespace {

// No quota is "max" in version 2, and -1 in version 1.
std::optional<double> QuotaOfGroup(const std::string& folder, bool is_version_2) {
  double time = 0;
  double period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> time >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    if (time > 0) std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return time / period;
}

}  // namespace

std::optional<double> CpuQuota(const std::string& root) {
  std::optional<double> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // A hierarchy's number, its controllers, and this process's group in it.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    const bool is_version_2 = fields[1].empty();
    if (!is_version_2 && !absl::c_linear_search(controllers, "cpu")) continue;
    const std::string mount = absl::StrCat(root, "/sys/fs/cgroup", is_version_2 ? "" : "/cpu");
    // In a container the path may be the host's, and the container's own group is the topmost.
    for (size_t end = fields[2].size(); end != std::string::npos;
         end = end == 0 ? std::string::npos : fields[2].rfind('/', end - 1)) {
      const auto quota = QuotaOfGroup(mount + fields[2].substr(0, end), is_version_2);
      if (quota && (!least || *quota < *least)) least = quota;
    }
  }
  return least;
}

}  // namespace mpid::daemon
