// The hosts that a job may spawn on, how many of its ranks each has, and where the next one goes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/v1/dynamic.pb.h"

namespace mpid::daemon {

// MPI_UNIVERSE_SIZE, for a job that has `ranks` now and may use `cpus` on this node.
uint32_t UniverseSize(const v1::JobSpec& spec, uint32_t ranks, uint32_t cpus);
// What other jobs and daemons call the job's first node.
std::string FirstHostOf(const v1::JobSpec& spec);

class Universe {
 public:
  struct Host {
    std::string name;
    uint32_t slots = 1;
    uint32_t max_slots = UINT32_MAX;
    uint32_t ranks = 0;
    std::optional<uint32_t> node;  // If the job has ranks there from its start.
    bool listed = true;            // Otherwise it is used only when a spawn names it.
    bool lost = false;
  };
  using Seats = std::vector<size_t>;  // For each rank, its place among the hosts.

  Universe(const v1::JobSpec& spec, uint32_t cpus);

  const std::vector<Host>& hosts() const { return hosts_; }

  // A program's own hosts are taken in turn, and localhost is `spawners_node`. Otherwise free slots
  // go in the order of the hosts, and after that a rank goes where there are fewest for each slot.
  absl::StatusOr<Seats> Take(const v1::SpawnRequest& request, uint32_t spawners_node);
  void Vacate(const Seats& seats);
  void Lose(uint32_t node);

 private:
  absl::StatusOr<size_t> Find(const std::string& name, uint32_t spawners_node);
  absl::Status Seat(const v1::SpawnedProgram& program, uint32_t spawners_node, Seats& seats);

  const v1::JobSpec& spec_;
  std::vector<Host> hosts_;
};

}  // namespace mpid::daemon
