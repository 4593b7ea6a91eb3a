#include "daemon/worker/launch/universe.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "os/process.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// One of them may lack the domain.
bool IsSameHost(absl::string_view one, absl::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  return absl::StartsWithIgnoreCase(other, one) &&
         (one.size() == other.size() || (other[one.size()] == '.' && !absl::StrContains(one, '.')));
}

bool IsHostName(absl::string_view name) {
  return !name.empty() && name[0] != '-' && std::all_of(name.begin(), name.end(), [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains(".-_:", letter);
  });
}

}  // namespace

uint32_t UniverseSize(const v1::JobSpec& spec, uint32_t ranks, uint32_t cpus) {
  if (spec.universe_size() != 0) return spec.universe_size();
  // Where no slots were named, there is always room to spawn one more.
  uint64_t slots = spec.hosts().empty() ? std::max(cpus, ranks + 1) : 0;
  for (const v1::Host& host : spec.hosts()) slots += host.slots();
  return std::clamp<uint64_t>(slots, ranks, INT32_MAX);
}

std::string FirstHostOf(const v1::JobSpec& spec) {
  return spec.virtual_nodes() ? os::HostName() : spec.nodes(0).name();
}

Universe::Universe(const v1::JobSpec& spec, uint32_t cpus) : spec_(spec) {
  for (const v1::Host& host : spec.hosts()) {
    hosts_.push_back(
        {host.name(), host.slots(), host.has_max_slots() ? host.max_slots() : UINT32_MAX});
  }
  for (int index = 0; index < spec.nodes_size(); ++index) {
    const v1::Node& node = spec.nodes(index);
    const auto ranks = static_cast<uint32_t>(node.ranks_size());
    if (ranks == 0) continue;
    auto host = std::find_if(hosts_.begin(), hosts_.end(),
                             [&node](const Host& other) { return other.name == node.name(); });
    if (host == hosts_.end()) {
      const uint32_t slots = spec.nodes_size() == 1 ? std::max(ranks, cpus) : ranks;
      host = hosts_.insert(host, {node.name(), slots});
    }
    host->ranks = ranks;
    host->node = index;
  }
}

absl::StatusOr<size_t> Universe::Find(const std::string& name, uint32_t spawners_node) {
  if (!IsHostName(name)) {
    return absl::InvalidArgumentError("'" + proto::Printable(name) + "' is not the name of a host");
  }
  const bool is_own = absl::EqualsIgnoreCase(name, "localhost") || name == "127.0.0.1" ||
                      (spec_.virtual_nodes() && IsSameHost(name, os::HostName()));
  const std::string& wanted = is_own ? spec_.nodes(static_cast<int>(spawners_node)).name()
                              : IsSameHost(name, os::HostName()) ? spec_.nodes(0).name()
                                                                 : name;
  const auto host = std::find_if(hosts_.begin(), hosts_.end(), [&wanted](const Host& other) {
    return IsSameHost(other.name, wanted);
  });
  if (host != hosts_.end()) return host - hosts_.begin();
  hosts_.push_back({.name = wanted, .listed = false});
  return hosts_.size() - 1;
}

absl::Status Universe::Seat(const v1::SpawnedProgram& program, uint32_t spawners_node,
                            Seats& seats) {
  std::vector<size_t> choices;
  for (const std::string& name : program.hosts()) {
    const absl::StatusOr<size_t> found = Find(name, spawners_node);
    if (!found.ok()) return found.status();
    if (hosts_[*found].lost) return absl::UnavailableError("the job has lost " + name);
    choices.push_back(*found);
  }
  // Ranks agree, shrink and revoke only within one job, so replacements must stay in it.
  const bool stays = spec_.settings().survival() != v1::SURVIVAL_NONE;
  for (size_t index = 0; program.hosts().empty() && index < hosts_.size(); ++index) {
    const Host& host = hosts_[index];
    if (host.listed && !host.lost && (host.node || !stays)) choices.push_back(index);
  }
  const auto is_better = [this](size_t one, size_t other) {
    const auto burden = [](const Host& host) {
      return host.ranks < host.slots ? 0 : static_cast<double>(host.ranks) / host.slots;
    };
    return burden(hosts_[one]) < burden(hosts_[other]);
  };
  for (uint32_t rank = 0; rank < program.program().ranks(); ++rank) {
    std::erase_if(choices, [this](size_t at) { return hosts_[at].ranks >= hosts_[at].max_slots; });
    if (choices.empty()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "max_slots leaves room for only ", rank, " of ", program.program().ranks(), " ranks"));
    }
    seats.push_back(program.hosts().empty()
                        ? *std::min_element(choices.begin(), choices.end(), is_better)
                        : choices[rank % choices.size()]);
    ++hosts_[seats.back()].ranks;
  }
  return absl::OkStatus();
}

absl::StatusOr<Universe::Seats> Universe::Take(const v1::SpawnRequest& request,
                                               uint32_t spawners_node) {
  uint64_t size = 0;
  for (const v1::SpawnedProgram& program : request.programs()) size += program.program().ranks();
  if (size == 0 || size > proto::kMaxRanks) {
    return absl::InvalidArgumentError(
        absl::StrCat("a world has 1 to ", proto::kMaxRanks, " ranks, not ", size));
  }
  Seats seats;
  for (const v1::SpawnedProgram& program : request.programs()) {
    if (absl::Status seated = Seat(program, spawners_node, seats); !seated.ok()) {
      Vacate(seats);
      return seated;
    }
  }
  return seats;
}

void Universe::Vacate(const Seats& seats) {
  for (const size_t seat : seats) --hosts_[seat].ranks;
}

void Universe::Lose(uint32_t node) {
  for (Host& host : hosts_) host.lost = host.lost || host.node == node;
}

}  // namespace mpid::daemon
