#include "daemon/worker/binding/machine.h"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/worker/binding/cpu_quota.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

constexpr uint32_t kMostCpus = 8192;  // That Linux supports.
using CpuMask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;
using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// By ops::Resource.
constexpr std::array kTypes = {HWLOC_OBJ_MACHINE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                               HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE,
                               HWLOC_OBJ_CORE,    HWLOC_OBJ_PU};

Topology NewTopology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  // Loading is on the way to every launch, so look for nothing else.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const hwloc_obj_type_t type : kTypes) {
    hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  // Without groups, the NUMA nodes of one socket would all seem to have all of its CPUs.
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
  return {topology, hwloc_topology_destroy};
}

Machine Describe(hwloc_topology_t topology, const Cpus& usable) {
  Machine machine{.usable_cpus = static_cast<uint32_t>(usable.size())};
  machine.places.resize(hwloc_bitmap_last(hwloc_get_root_obj(topology)->cpuset) + 1);
  for (size_t resource = 0; resource < kTypes.size(); ++resource) {
    for (hwloc_obj_t object = nullptr;
         (object = hwloc_get_next_obj_by_type(topology, kTypes[resource], object)) != nullptr;) {
      for (const uint32_t cpu : CpusIn(*object->cpuset)) {
        // A CPU is near several NUMA nodes if some are only memory. Its own comes first.
        int32_t& instance = machine.places[cpu].instances[resource];
        if (instance == ops::CpuPlace::kNone)
          instance = static_cast<int32_t>(object->logical_index);
      }
    }
  }
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t object = hwloc_get_obj_by_depth(topology, depth, 0); object != nullptr;
       object = object->next_cousin) {
    const Cpus cpus = CpusIn(*object->cpuset);
    const ops::CpuPlace& place = machine.places[cpus[0]];
    Core core{static_cast<int>(cpus[0]), place[ops::Resource::kPackage],
              place[ops::Resource::kNumaNode]};
    std::ranges::set_intersection(cpus, usable, std::back_inserter(core.usable_cpus));
    if (!core.usable_cpus.empty()) machine.cores.push_back(std::move(core));
  }
  return machine;
}

// hwloc would take minutes over a slip of the finger.
double CpusDescribedBy(absl::string_view description) {
  double cpus = 1;
  for (const absl::string_view level : absl::StrSplit(description, ' ', absl::SkipEmpty())) {
    cpus *= std::max(1.0, std::atof(std::string(level.substr(level.find(':') + 1)).c_str()));
  }
  return cpus;
}

}  // namespace

uint32_t Machine::CpusWithinQuota() const {
  return quota ? std::min(usable_cpus, static_cast<uint32_t>(std::ceil(*quota))) : usable_cpus;
}

ops::Domain Machine::DomainOf(const Cpus& cpus) const {
  if (cpus.empty() || cpus.size() >= usable_cpus || cpus[0] >= places.size()) return {};
  return {places[cpus[0]][ops::Resource::kNumaNode], places[cpus[0]][ops::Resource::kL3]};
}

const Machine& ThisMachine() {
  static const Machine& machine = *new Machine([] {
    const Cpus usable = CpusOf(0);
    const Topology topology = NewTopology();
    Machine found = hwloc_topology_load(topology.get()) == 0
                        ? Describe(topology.get(), usable)
                        : Machine{.usable_cpus = static_cast<uint32_t>(usable.size())};
    found.quota = CpuQuota();
    return found;
  }());
  return machine;
}

absl::StatusOr<Machine> MadeUpMachine(const std::string& description) {
  const Topology topology = NewTopology();
  if (CpusDescribedBy(description) > kMostCpus ||
      hwloc_topology_set_synthetic(topology.get(), description.c_str()) != 0 ||
      hwloc_topology_load(topology.get()) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "MPID_ASSUME_TOPOLOGY is '", proto::Printable(description), "'; it must describe up to ",
        kMostCpus, " CPUs in hwloc's synthetic form, such as 'package:2 l3:8 core:8 pu:1'"));
  }
  return Describe(topology.get(), CpusIn(*hwloc_get_root_obj(topology.get())->cpuset));
}

Cpus CpusIn(const hwloc_bitmap_s& set) {
  Cpus cpus;
  for (int cpu = hwloc_bitmap_first(&set); cpu >= 0; cpu = hwloc_bitmap_next(&set, cpu))
    cpus.push_back(cpu);
  return cpus;
}

Cpus CpusOf(pid_t process) {
  CpuMask mask{};
  sched_getaffinity(process, sizeof mask, mask.data());
  Cpus cpus;
  for (uint32_t cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

void ShareCpusOf(const std::vector<pid_t>& processes) {
  CpuMask all{};
  for (const pid_t process : processes) {
    for (const uint32_t cpu : CpusOf(process)) CPU_SET_S(cpu, sizeof all, all.data());
  }
  sched_setaffinity(0, sizeof all, all.data());
}

}  // namespace mpid::daemon
