// Chooses the CPUs of each of a node's ranks.
//
// A core is claimed by binding an abstract socket that is named after it. So jobs avoid each other
// whatever their user, build or daemon, and a claim ends with its worker, however that ends.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "proto/v1/job.pb.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

struct Placement {
  // For each rank on the node: its CPUs, or none if the ranks are not bound.
  std::vector<std::vector<uint32_t>> cpus_of_rank;
  bool oversubscribed = false;  // The job's ranks outnumber the CPUs that they may use.
  // They would fit, but other jobs have the cores, or a quota allows less. That must change only
  // how ranks wait, or results would depend on it.
  bool cores_taken = false;
  uint32_t usable_cpus = 0;
  std::vector<shm::UniqueFd> claims;
};

// Binds all of the node's ranks or none, within the CPUs that this process may use.
Placement PlaceRanks(const v1::Assignment& job);

// How many this process may use.
uint32_t UsableCpus();

// Lets this process run wherever any of `processes` may.
void ShareCpusOf(const std::vector<pid_t>& processes);

}  // namespace mpid::daemon
