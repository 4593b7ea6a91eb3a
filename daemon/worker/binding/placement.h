// Chooses the CPUs of each of a node's ranks, and works out the node's profile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/worker/binding/machine.h"
#include "ops/profile.h"
#include "proto/v1/job.pb.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

struct Placement {
  // For each rank on the node: its CPUs, or none if the ranks are not bound.
  std::vector<Cpus> cpus_of_rank;
  bool cores_taken = false;  // The ranks would fit, but other jobs have the cores.
  std::vector<shm::UniqueFd> claims;
};

// What placing ranks asks of the world.
struct Surroundings {
  // Nothing if a job holds the core of that name.
  std::function<std::optional<shm::UniqueFd>(int core)> claim;
  // How many CPUs the environment of a rank asks for.
  std::function<uint64_t(uint32_t rank)> cpus_asked;
};

// Binds an abstract socket that is named after the core. So jobs avoid each other whatever their
// user, build or daemon, and a claim ends with its worker, however that ends.
std::optional<shm::UniqueFd> ClaimCore(int core);

// Of the job's ranks, those on the same machine as `node`: all, if its nodes are virtual.
uint32_t RanksOnMachine(const v1::JobSpec& spec, uint32_t node);

// Binds all of the node's ranks or none.
Placement PlaceRanks(const v1::JobSpec& spec, uint32_t node, const Machine& machine,
                     const Surroundings& surroundings);

struct NodeProfile {
  ops::Profile profile;
  std::vector<ops::Domain> domains;  // For each rank on the node.
};

// `machine` gives way to one that the job's settings make up. The domains are those that the ranks
// would have with no other job and no quota.
absl::StatusOr<NodeProfile> ProfileOf(const v1::JobSpec& spec, uint32_t node,
                                      const Machine& machine, Surroundings surroundings,
                                      bool cores_taken);

}  // namespace mpid::daemon
