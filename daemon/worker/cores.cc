#include "daemon/worker/cores.h"

#include <hwloc.h>
#include <sched.h>

#include <array>
#include <memory>

#include "absl/strings/str_cat.h"
#include "os/unix_socket.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// Room for the most CPUs that Linux supports.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

struct Core {
  int name = 0;  // Its lowest CPU, usable or not, so that every job calls it the same.
  std::vector<uint32_t> usable_cpus;
};

// In the machine's logical order, where neighbours share caches.
std::vector<Core> UsableCores(const CpuMask& usable) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return {};
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  // Loading is on the way to every launch, so look for nothing but packages and cores.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(topology) != 0) return {};

  std::vector<Core> cores;
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t object = hwloc_get_obj_by_depth(topology, depth, 0); object != nullptr;
       object = object->next_cousin) {
    Core core{.name = hwloc_bitmap_first(object->cpuset)};
    for (int cpu = core.name; cpu >= 0; cpu = hwloc_bitmap_next(object->cpuset, cpu)) {
      if (CPU_ISSET_S(cpu, sizeof usable, usable.data())) core.usable_cpus.push_back(cpu);
    }
    if (!core.usable_cpus.empty()) cores.push_back(std::move(core));
  }
  return cores;
}

}  // namespace

Placement PlaceRanks(const v1::Assignment& job) {
  const v1::JobSpec& spec = job.spec();
  const uint32_t ranks = spec.nodes(static_cast<int>(job.node())).ranks();
  const uint32_t ranks_on_machine = spec.virtual_nodes() ? proto::JobSize(spec) : ranks;
  CpuMask usable{};
  sched_getaffinity(0, sizeof usable, usable.data());

  Placement placement;
  placement.cpus_of_rank.resize(ranks);
  placement.usable_cpus = CPU_COUNT_S(sizeof usable, usable.data());
  placement.oversubscribed = ranks_on_machine > placement.usable_cpus;
  if (placement.oversubscribed || spec.binding() == v1::BINDING_NONE) return placement;
  const std::vector<Core> cores = UsableCores(usable);
  if (ranks_on_machine > cores.size()) return placement;

  std::vector<std::vector<uint32_t>> claimed;
  for (const Core& core : cores) {
    if (claimed.size() == ranks) break;
    if (os::UniqueFd claim = os::Listen(absl::StrCat("mpid/core/", core.name))) {
      placement.claims.push_back(std::move(claim));
      claimed.push_back(core.usable_cpus);
    }
  }
  if (claimed.size() == ranks) {
    placement.cpus_of_rank = std::move(claimed);
  } else {
    placement.claims.clear();
    placement.cores_taken = true;
  }
  return placement;
}

}  // namespace mpid::daemon
