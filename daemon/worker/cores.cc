#include "daemon/worker/cores.h"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include <optional>
#include <span>
#include "absl/strings/str_cat.h"
#include "daemon/worker/binding/cpu_quota.h"
#include "daemon/worker/binding/shares.h"
#include "daemon/worker/rank_environment.h"
#include "os/unix_socket.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// Room for the most CPUs that Linux supports.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;
using Cpus = std::vector<uint32_t>;

struct Core {
  int name = 0;  // Its lowest CPU, usable or not, so that every job calls it the same.
  int package = 0;
  int numa = 0;
  Cpus usable_cpus;
  int turn = 0;  // How many cores of its package or NUMA node come before it.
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
    const hwloc_obj* package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, object);
    Core core{.name = hwloc_bitmap_first(object->cpuset),
              .package = package == nullptr ? 0 : static_cast<int>(package->logical_index),
              .numa = hwloc_bitmap_first(object->nodeset)};
    for (int cpu = core.name; cpu >= 0; cpu = hwloc_bitmap_next(object->cpuset, cpu)) {
      if (CPU_ISSET_S(cpu, sizeof usable, usable.data())) core.usable_cpus.push_back(cpu);
    }
    if (!core.usable_cpus.empty()) cores.push_back(std::move(core));
  }
  return cores;
}

// Takes `together` cores from each package or NUMA node in turn.
void Spread(std::vector<Core>& cores, v1::Spread spread, int together) {
  if (spread == v1::SPREAD_NONE) return;
  std::map<int, int> seen;
  for (Core& core : cores) {
    core.turn = seen[spread == v1::SPREAD_PACKAGE ? core.package : core.numa]++ / together;
  }
  std::stable_sort(cores.begin(), cores.end(),
                   [](const Core& one, const Core& other) { return one.turn < other.turn; });
}

// The places that claiming `core` gives, each for one rank or a share of one.
std::vector<Cpus> SeatsOn(const Core& core, const std::vector<Core>& cores, v1::Binding binding) {
  if (binding == v1::BINDING_CORE) return {core.usable_cpus};
  std::vector<Cpus> seats;
  if (binding == v1::BINDING_HWTHREAD) {
    for (const uint32_t cpu : core.usable_cpus) seats.push_back({cpu});
    return seats;
  }
  Cpus& cpus = seats.emplace_back();
  for (const Core& other : cores) {
    if (binding == v1::BINDING_PACKAGE ? other.package == core.package : other.numa == core.numa) {
      cpus.insert(cpus.end(), other.usable_cpus.begin(), other.usable_cpus.end());
    }
  }
  return seats;
}

// Takes the first of these that no job holds.
const Core* ClaimOne(std::span<const Core> cores, Placement& placement) {
  for (const Core& core : cores) {
    if (os::UniqueFd claim = os::Listen(absl::StrCat("mpid/core/", core.name))) {
      placement.claims.push_back(std::move(claim));
      return &core;
    }
  }
  return nullptr;
}

// Goes on taking free cores until `wanted` are held, or else gives all back.
void ClaimAny(std::span<const Core> cores, size_t wanted, Placement& placement) {
  for (const Core& core : cores) {
    if (placement.claims.size() < wanted) ClaimOne({&core, 1}, placement);
  }
  placement.cores_taken |= placement.claims.size() < wanted;
  if (placement.claims.size() < wanted) placement.claims.clear();
}

// A rank holds only one core of its share. So jobs of few ranks fit side by side, and since every
// job's shares cover all cores, none idles even where jobs cannot see each other's claims.
void BindToShares(const v1::Assignment& job, std::vector<Core> cores, size_t ranks_on_machine,
                  Placement& placement) {
  std::stable_sort(cores.begin(), cores.end(),
                   [](const Core& one, const Core& other) { return one.numa < other.numa; });
  std::vector<size_t> cores_of_domain;
  for (size_t at = 0; at < cores.size(); ++at) {
    if (at == 0 || cores[at].numa != cores[at - 1].numa) cores_of_domain.push_back(0);
    ++cores_of_domain.back();
  }
  const std::vector<Share> shares = DealCores(cores_of_domain, ranks_on_machine);

  const std::optional<double> quota = CpuQuota();
  placement.cores_taken = quota && *quota < static_cast<double>(ranks_on_machine);
  const v1::Node& node = job.spec().nodes(static_cast<int>(job.node()));
  std::vector<Cpus> cpus_of_rank(node.ranks_size());
  std::map<int, uint64_t> asked_by_program;
  bool binds = ranks_on_machine > 1 && !quota;
  for (int index = 0; binds && index < node.ranks_size(); ++index) {
    const uint32_t rank = node.ranks(index);
    const Share share = shares[job.spec().virtual_nodes() ? rank : index];
    const std::span<const Core> own =
        std::span(cores).subspan(share.first, share.end - share.first);
    Cpus& cpus = cpus_of_rank[index];
    for (const Core& core : own) {
      cpus.insert(cpus.end(), core.usable_cpus.begin(), core.usable_cpus.end());
    }
    std::sort(cpus.begin(), cpus.end());
    uint64_t& asked = asked_by_program[proto::ProgramOf(job.spec(), rank)];
    if (asked == 0) asked = CpusAskedFor(RankEnvironment(job, rank, ""));
    binds = asked <= cpus.size() && ClaimOne(own, placement) != nullptr;
  }
  if (binds) {
    placement.cpus_of_rank = std::move(cpus_of_rank);
  } else {
    ClaimAny(cores, cpus_of_rank.size(), placement);
  }
}

}  // namespace

Placement PlaceRanks(const v1::Assignment& job) {
  const v1::JobSpec& spec = job.spec();
  const size_t ranks = spec.nodes(static_cast<int>(job.node())).ranks_size();
  const size_t ranks_on_machine = spec.virtual_nodes() ? proto::JobSize(spec) : ranks;
  const size_t seats_per_rank = std::max(1U, spec.cores_per_rank());
  CpuMask usable{};
  sched_getaffinity(0, sizeof usable, usable.data());

  Placement placement;
  placement.cpus_of_rank.resize(ranks);
  placement.usable_cpus = CPU_COUNT_S(sizeof usable, usable.data());
  const uint32_t assumed = spec.settings().assumed_cpus();
  placement.oversubscribed = ranks_on_machine > (assumed != 0 ? assumed : placement.usable_cpus);
  if (ranks == 0 || ranks_on_machine > placement.usable_cpus ||
      spec.binding() == v1::BINDING_NONE) {
    return placement;
  }
  std::vector<Core> cores = UsableCores(usable);
  const size_t room = spec.binding() == v1::BINDING_HWTHREAD ? placement.usable_cpus : cores.size();
  if (ranks_on_machine * seats_per_rank > room) return placement;
  if (spec.binding() == v1::BINDING_SHARE) {
    BindToShares(job, std::move(cores), ranks_on_machine, placement);
    return placement;
  }
  Spread(cores, spec.spread(), static_cast<int>(seats_per_rank));

  const size_t wanted = ranks * seats_per_rank;
  std::vector<Cpus> seats;
  for (const Core& core : cores) {
    if (seats.size() >= wanted) break;
    if (ClaimOne({&core, 1}, placement) != nullptr) {
      for (Cpus& seat : SeatsOn(core, cores, spec.binding())) seats.push_back(std::move(seat));
    }
  }
  if (seats.size() < wanted) {
    placement.claims.clear();
    placement.cores_taken = true;
    return placement;
  }
  for (size_t seat = 0; seat < wanted; ++seat) {
    Cpus& cpus = placement.cpus_of_rank[seat / seats_per_rank];
    for (const uint32_t cpu : seats[seat]) {
      const auto place = std::lower_bound(cpus.begin(), cpus.end(), cpu);
      if (place == cpus.end() || *place != cpu) cpus.insert(place, cpu);
    }
  }
  return placement;
}

uint32_t UsableCpus() {
  CpuMask usable{};
  sched_getaffinity(0, sizeof usable, usable.data());
  return CPU_COUNT_S(sizeof usable, usable.data());
}

void ShareCpusOf(const std::vector<pid_t>& processes) {
  CpuMask all{};
  for (const pid_t process : processes) {
    CpuMask own{};
    sched_getaffinity(process, sizeof own, own.data());
    CPU_OR_S(sizeof all, all.data(), all.data(), own.data());
  }
  sched_setaffinity(0, sizeof all, all.data());
}

}  // namespace mpid::daemon
