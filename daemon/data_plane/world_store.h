// The worlds that a node knows besides its job's first: makes them in the segment, describes them
// to other jobs, and takes back all that they have left. For the worker's supervisor.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "ops/endpoint/node.h"

namespace mpid::v1 {
class Cards;
}  // namespace mpid::v1

namespace mpid::daemon {

class FileService;
class Gateway;
class Leases;
class ProgressThread;

class WorldStore {
 public:
  // The rest of the data plane.
  struct Parts {
    const ops::Site& site;
    Leases& leases;
    std::map<ops::ProcessId, ops::Endpoint*>& endpoints;
    const std::vector<std::unique_ptr<ProgressThread>>& threads;
    const std::unique_ptr<FileService>& files;
    const std::vector<std::unique_ptr<Gateway>>& gateways;
    // Makes sure that there is a gateway, with links for other jobs. It may throw.
    std::function<void()> open_to_other_jobs;
  };

  explicit WorldStore(Parts parts) : parts_(std::move(parts)), node_(parts_.site.node()) {}

  // A spawned world of this job. `shares_cores`: with it, ranks outnumber the cores.
  absl::Status Add(uint32_t id, uint32_t number, std::span<const uint32_t> node_of_rank,
                   bool shares_cores);
  // The first world of the job that `world` is of, or 0 if that is not known.
  uint32_t JobOf(uint32_t world) const;

  void DescribeWorld(uint32_t id, v1::Cards& cards) const;
  absl::Status DescribeWorker(bool for_other_machine, v1::Cards& cards) const;
  // Passes over what it knows already, and over all that is of this job.
  absl::Status Learn(const v1::Cards& cards);

  // For a spawned world or another job that has ended, and that no rank here holds. False if a
  // rank was in the way: call it again.
  bool Forget(uint32_t world_or_job);

 private:
  ops::World& Reserve(uint32_t id, std::span<const uint32_t> node_of_rank, shm::Pool& pool);
  uint32_t FirstNodeOf(uint32_t job);
  // The progress threads stand still for as long as the locks are held.
  std::vector<std::unique_lock<std::mutex>> Pause() const;
  void Rid(ops::Endpoint& endpoint, std::span<const uint32_t> worlds) const;
  bool Sweep(std::span<const uint32_t> worlds, std::set<ops::ProcessId>& swept) const;

  const Parts parts_;
  ops::Node& node_;
  shm::Pool entries_;
  uint32_t endpoints_made_ = 0;
  std::map<uint32_t, uint32_t> first_node_of_job_;
  // For each that is half forgotten, the endpoints that are rid of it.
  std::map<uint32_t, std::set<ops::ProcessId>> swept_;
};

}  // namespace mpid::daemon
