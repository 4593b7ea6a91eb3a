#include "launcher/mpiexec/placement.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "launcher/mpiexec/allocation.h"
#include "os/process.h"
#include "proto/daemon_address.h"

namespace mpid::launcher {
namespace {

// Those of `wanted`, which must all be in `pool`, and have its slots unless they have their own.
absl::StatusOr<Hosts> Select(const Hosts& wanted, const Hosts& pool, const char* pool_name) {
  if (wanted.empty() || pool.empty()) return wanted.empty() ? pool : wanted;
  Hosts selected;
  for (const Host& host : wanted.all()) {
    const Host* known = pool.Find(host.name);
    if (known == nullptr) {
      return absl::InvalidArgumentError(absl::StrFormat("%s is not in %s", host.name, pool_name));
    }
    selected.Add({.name = known->name,
                  .slots = host.counted ? host.slots : known->slots,
                  .max_slots = std::min(host.max_slots, known->max_slots),
                  .counted = host.counted || known->counted});
  }
  return selected;
}

// Empty if neither the user nor a batch system names any.
absl::StatusOr<Hosts> HostsOf(const ProgramOptions& program, const Allocation& allocation) {
  absl::StatusOr<Hosts> named = Select(program.listed_hosts, program.host_file, "the host file");
  if (!named.ok()) return named;
  if (allocation.is_slurms) return Select(*named, allocation.hosts, "this Slurm allocation");
  return named->empty() ? allocation.hosts : *named;
}

uint64_t RanksOf(const ProgramOptions& program, const Hosts& hosts, uint32_t virtual_nodes,
                 bool is_alone) {
  if (program.ranks) return *program.ranks;
  if (program.ranks_per_node) {
    return uint64_t{*program.ranks_per_node} * (hosts.empty() ? virtual_nodes : hosts.all().size());
  }
  if (hosts.empty() || !is_alone) return 1;
  uint64_t slots = 0;
  for (const Host& host : hosts.all()) slots += host.slots;
  return slots;
}

// With slots for even blocks of ranks, the larger ones first.
Hosts VirtualHosts(uint32_t wanted, uint32_t size) {
  const uint32_t count = std::min(wanted, size);
  const std::string machine = os::HostName();
  Hosts hosts;
  for (uint32_t index = 0; index < count; ++index) {
    hosts.Add({.name = count > 1 ? absl::StrCat(machine, "-v", index) : machine,
               .slots = size / count + (index < size % count ? 1 : 0)});
  }
  return hosts;
}

// Hands out ranks in order, and makes a node when its host gets the first.
class Dealer {
 public:
  Dealer(v1::JobSpec& spec, const std::string& own_name) : spec_(spec) {
    spec.add_nodes()->set_name(own_name);
    nodes_[own_name] = spec.mutable_nodes(0);
  }

  // When every slot is taken, each host gets as many again.
  absl::Status Deal(uint32_t ranks, const ProgramOptions& program, const Hosts& hosts) {
    const uint32_t end = next_rank_ + ranks;
    for (uint64_t round = 1; next_rank_ < end;) {
      const uint32_t before = next_rank_;
      bool all_full = true;
      for (const Host& host : hosts.all()) {
        const std::string& name = IsThisMachine(host.name) ? spec_.nodes(0).name() : host.name;
        const uint64_t slots = program.ranks_per_node.value_or(host.slots);
        const uint64_t most = std::min<uint64_t>(round * slots, host.max_slots);
        while (next_rank_ < end && RanksOn(name) < most) {
          NodeCalled(name).add_ranks(next_rank_++);
          if (program.one_by_one) break;
        }
        all_full = all_full && RanksOn(name) >= host.max_slots;
      }
      if (all_full && next_rank_ < end) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "max_slots leaves room for only %d of %d ranks", ranks - (end - next_rank_), ranks));
      }
      if (next_rank_ == before) ++round;
    }
    return absl::OkStatus();
  }

 private:
  uint32_t RanksOn(const std::string& name) const {
    const auto node = nodes_.find(name);
    return node == nodes_.end() ? 0 : node->second->ranks_size();
  }

  v1::Node& NodeCalled(const std::string& name) {
    v1::Node*& node = nodes_[name];
    if (node == nullptr) (node = spec_.add_nodes())->set_name(name);
    return *node;
  }

  v1::JobSpec& spec_;
  std::map<std::string, v1::Node*> nodes_;
  uint32_t next_rank_ = 0;
};

std::string OwnName(const Allocation& allocation) {
  const Host* own = allocation.is_slurms ? allocation.hosts.Find("localhost") : nullptr;
  return own == nullptr ? os::HostName() : own->name;
}

// Spawned ranks may use the slots and hosts that the job's own leave over.
void ListHosts(const std::vector<Hosts>& hosts_of_program, const Options& options,
               v1::JobSpec& spec) {
  std::set<std::string> listed;
  for (size_t index = 0; index < hosts_of_program.size(); ++index) {
    for (const Host& host : hosts_of_program[index].all()) {
      const std::string& name = IsThisMachine(host.name) ? spec.nodes(0).name() : host.name;
      if (!listed.insert(name).second) continue;
      v1::Host& added = *spec.add_hosts();
      added.set_name(name);
      added.set_slots(options.programs[index].ranks_per_node.value_or(host.slots));
      added.set_max_slots(host.max_slots);
    }
  }
}

absl::Status ChooseLaunch(const Options& options, const Allocation& allocation, v1::JobSpec& spec) {
  if ((spec.nodes_size() == 1 && spec.hosts_size() <= 1) || spec.virtual_nodes())
    return absl::OkStatus();
  const bool has_service = proto::ServiceIsRunning(spec.settings());
  // Only what srun starts is in the allocation's cgroup and accounts, service or not.
  spec.set_launch(options.launch.value_or(allocation.is_slurms ? v1::LAUNCH_SRUN
                                          : has_service        ? v1::LAUNCH_DAEMONS
                                                               : v1::LAUNCH_SSH));
  if (spec.launch() == v1::LAUNCH_DAEMONS && !has_service) {
    return absl::InvalidArgumentError("--launcher service: mpid's service does not run here");
  }
  if (spec.launch() == v1::LAUNCH_SRUN && !allocation.is_slurms) {
    return absl::InvalidArgumentError("--launcher slurm: this is not inside a Slurm allocation");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PlaceJob(const Options& options, v1::JobSpec& spec) {
  const ProgramOptions& last = options.programs.back();
  const bool names_hosts = !last.listed_hosts.empty() || !last.host_file.empty();
  if (names_hosts && options.virtual_nodes) {
    return absl::InvalidArgumentError("--virtual-nodes cannot be used with a list of hosts");
  }
  const uint32_t virtual_nodes =
      names_hosts ? 1 : options.virtual_nodes.value_or(spec.settings().virtual_nodes());
  const absl::StatusOr<Allocation> allocation =
      virtual_nodes > 1 ? Allocation() : AllocationFromEnvironment();
  if (!allocation.ok()) return allocation.status();

  std::vector<Hosts> hosts_of_program;
  uint64_t size = 0;
  for (const ProgramOptions& program : options.programs) {
    absl::StatusOr<Hosts> hosts = HostsOf(program, *allocation);
    if (!hosts.ok()) return hosts.status();
    const uint64_t ranks = RanksOf(program, *hosts, virtual_nodes, options.programs.size() == 1);
    size += ranks;
    v1::Program& added = *spec.add_programs();
    added.mutable_arguments()->Assign(program.arguments.begin(), program.arguments.end());
    added.set_ranks(ranks);
    hosts_of_program.push_back(*std::move(hosts));
  }
  if (size > proto::kMaxRanks) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a job has at most %d ranks, not %d", proto::kMaxRanks, size));
  }

  const Hosts on_this_machine = VirtualHosts(virtual_nodes, size);
  spec.set_virtual_nodes(on_this_machine.all().size() > 1);
  Dealer dealer(spec, spec.virtual_nodes() ? on_this_machine.all()[0].name : OwnName(*allocation));
  for (int index = 0; index < spec.programs_size(); ++index) {
    const Hosts& hosts = hosts_of_program[index];
    absl::Status dealt = dealer.Deal(spec.programs(index).ranks(), options.programs[index],
                                     hosts.empty() ? on_this_machine : hosts);
    if (!dealt.ok()) return dealt;
  }
  for (int node = 1; spec.virtual_nodes() && node < spec.nodes_size(); ++node) {
    spec.mutable_nodes(node)->set_daemon_address("mpid/node/" + proto::NewSecret());
  }
  ListHosts(hosts_of_program, options, spec);
  spec.set_universe_size(options.universe_size);
  return ChooseLaunch(options, *allocation, spec);
}

}  // namespace mpid::launcher
