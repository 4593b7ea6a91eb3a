#include "daemon/worker/binding/placement.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/worker/binding/shares.h"
#include "os/unix_socket.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// Takes `together` cores from each package or NUMA node in turn.
void Spread(std::vector<Core>& cores, v1::Spread spread, int together) {
  if (spread == v1::SPREAD_NONE) return;
  std::map<int, int> seen;
  std::map<int, int> turn;
  for (const Core& core : cores) {
    turn[core.name] = seen[spread == v1::SPREAD_PACKAGE ? core.package : core.numa]++ / together;
  }
  std::ranges::stable_sort(cores, {}, [&turn](const Core& core) { return turn[core.name]; });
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
const Core* ClaimOne(std::span<const Core> cores, const Surroundings& surroundings,
                     Placement& placement) {
  for (const Core& core : cores) {
    if (std::optional<shm::UniqueFd> claim = surroundings.claim(core.name)) {
      placement.claims.push_back(*std::move(claim));
      return &core;
    }
  }
  return nullptr;
}

// Goes on taking free cores until `wanted` are held, or else gives all back.
void ClaimAny(std::span<const Core> cores, size_t wanted, const Surroundings& surroundings,
              Placement& placement) {
  for (const Core& core : cores) {
    if (placement.claims.size() < wanted) ClaimOne({&core, 1}, surroundings, placement);
  }
  placement.cores_taken |= placement.claims.size() < wanted;
  if (placement.claims.size() < wanted) placement.claims.clear();
}

// A rank holds only one core of its share. So jobs of few ranks fit side by side, and since every
// job's shares cover all cores, none idles even where jobs cannot see each other's claims.
void BindToShares(const v1::JobSpec& spec, const v1::Node& node, const Machine& machine,
                  size_t ranks_on_machine, const Surroundings& surroundings, Placement& placement) {
  std::vector<Core> cores = machine.cores;
  std::stable_sort(cores.begin(), cores.end(),
                   [](const Core& one, const Core& other) { return one.numa < other.numa; });
  std::vector<size_t> cores_of_domain;
  for (size_t at = 0; at < cores.size(); ++at) {
    if (at == 0 || cores[at].numa != cores[at - 1].numa) cores_of_domain.push_back(0);
    ++cores_of_domain.back();
  }
  const std::vector<Share> shares = DealCores(cores_of_domain, ranks_on_machine);

  std::vector<Cpus> cpus_of_rank(node.ranks_size());
  std::map<int, uint64_t> asked_by_program;
  bool binds = ranks_on_machine > 1 && !machine.quota;
  for (int index = 0; binds && index < node.ranks_size(); ++index) {
    const uint32_t rank = node.ranks(index);
    const Share share = shares[spec.virtual_nodes() ? rank : index];
    const std::span<const Core> own =
        std::span(cores).subspan(share.first, share.end - share.first);
    Cpus& cpus = cpus_of_rank[index];
    for (const Core& core : own) {
      cpus.insert(cpus.end(), core.usable_cpus.begin(), core.usable_cpus.end());
    }
    std::sort(cpus.begin(), cpus.end());
    uint64_t& asked = asked_by_program[proto::ProgramOf(spec, rank)];
    if (asked == 0) asked = surroundings.cpus_asked(rank);
    binds = asked <= cpus.size() && ClaimOne(own, surroundings, placement) != nullptr;
  }
  if (binds) {
    placement.cpus_of_rank = std::move(cpus_of_rank);
  } else {
    ClaimAny(cores, cpus_of_rank.size(), surroundings, placement);
  }
}

}  // namespace

std::optional<shm::UniqueFd> ClaimCore(int core) {
  shm::UniqueFd claim = os::Listen(absl::StrCat("mpid/core/", core));
  return claim ? std::optional(std::move(claim)) : std::nullopt;
}

uint32_t RanksOnMachine(const v1::JobSpec& spec, uint32_t node) {
  return spec.virtual_nodes() ? proto::JobSize(spec)
                              : spec.nodes(static_cast<int>(node)).ranks_size();
}

Placement PlaceRanks(const v1::JobSpec& spec, uint32_t node, const Machine& machine,
                     const Surroundings& surroundings) {
  const v1::Node& own = spec.nodes(static_cast<int>(node));
  const size_t ranks = own.ranks_size();
  const size_t ranks_on_machine = RanksOnMachine(spec, node);
  const size_t seats_per_rank = std::max(1U, spec.cores_per_rank());
  Placement placement;
  placement.cpus_of_rank.resize(ranks);
  const size_t room =
      spec.binding() == v1::BINDING_HWTHREAD ? machine.usable_cpus : machine.cores.size();
  if (ranks == 0 || spec.binding() == v1::BINDING_NONE ||
      ranks_on_machine * seats_per_rank > room) {
    return placement;
  }
  if (spec.binding() == v1::BINDING_SHARE) {
    BindToShares(spec, own, machine, ranks_on_machine, surroundings, placement);
    return placement;
  }

  std::vector<Core> cores = machine.cores;
  Spread(cores, spec.spread(), static_cast<int>(seats_per_rank));

  const size_t wanted = ranks * seats_per_rank;
  std::vector<Cpus> seats;
  for (const Core& core : cores) {
    if (seats.size() >= wanted) break;
    if (ClaimOne({&core, 1}, surroundings, placement) != nullptr) {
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

absl::StatusOr<NodeProfile> ProfileOf(const v1::JobSpec& spec, uint32_t node,
                                      const Machine& machine, Surroundings surroundings,
                                      bool cores_taken) {
  const v1::Settings& settings = spec.settings();
  absl::StatusOr<Machine> assumed =
      settings.assumed_topology().empty() ? machine : MadeUpMachine(settings.assumed_topology());
  if (!assumed.ok()) return assumed.status();

  // A worker that runs the engine or the network wants a core as much as a rank does.
  const auto nodes =
      std::ranges::count_if(spec.nodes(), [](auto& each) { return !each.ranks().empty(); });
  const bool is_busy = nodes > 1 || settings.progress() == v1::PROGRESS_DAEMON;
  const uint64_t threads =
      is_busy ? settings.progress_threads() * (spec.virtual_nodes() ? nodes : 1) : 0;
  const uint32_t ranks = RanksOnMachine(spec, node);
  const uint32_t cpus = assumed->CpusWithinQuota();
  NodeProfile found{{.oversubscribed = ranks > assumed->usable_cpus,
                     .shares_cores = cores_taken || ranks + threads > cpus}};

  // Neither other jobs nor a quota may change a sum.
  assumed->quota.reset();
  surroundings.claim = [](int /*core*/) { return shm::UniqueFd(); };
  for (const Cpus& own : PlaceRanks(spec, node, *assumed, surroundings).cpus_of_rank) {
    found.domains.push_back(assumed->DomainOf(own));
  }
  return found;
}

}  // namespace mpid::daemon
