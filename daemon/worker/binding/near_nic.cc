#include "daemon/worker/binding/near_nic.h"

#include <hwloc.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "absl/strings/str_cat.h"

namespace mpid::daemon {

Cpus CpusNearNic(const std::string& means, const std::string& classes) {
  const size_t start = means.find('/') + 1;
  const std::string device = means.substr(start, means.find_first_of(":,", start) - start);
  std::string list;
  std::ifstream(absl::StrCat(classes, means.starts_with("tcp/") ? "/net/" : "/infiniband/", device,
                             "/device/local_cpulist")) >>
      list;
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> set(hwloc_bitmap_alloc(),
                                                                          hwloc_bitmap_free);
  return hwloc_bitmap_list_sscanf(set.get(), list.c_str()) == 0 ? CpusIn(*set) : Cpus();
}

Cpus CpusForLane(const Cpus& near, const Cpus& allowed, const Cpus& bound) {
  Cpus spare;
  std::ranges::set_difference(allowed, bound, std::back_inserter(spare));
  Cpus chosen;
  std::ranges::set_intersection(spare.empty() ? allowed : spare, near, std::back_inserter(chosen));
  return chosen;
}

}  // namespace mpid::daemon
