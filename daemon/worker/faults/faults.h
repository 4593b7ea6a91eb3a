// A worker's dealings with faults, as its supervisor sees them. It keeps the beat by which silence
// is measured, and passes reports and orders to the fault agent and, in the first worker, to the
// arbiter.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "daemon/data_plane/data_plane.h"
#include "daemon/worker/faults/fault_agent.h"
#include "daemon/worker/faults/fault_arbiter.h"
#include "daemon/worker/tree/job_tree.h"

namespace mpid::daemon {

class Faults {
 public:
  // `data_nodes` has the job's number for each of the data plane's nodes.
  Faults(os::EventLoop& loop, const v1::Assignment& job, const std::vector<uint32_t>& data_nodes,
         JobTree& tree, std::function<void(const v1::Report&)> report);

  // In the first worker.
  void Preside(Coordinator& coordinator, std::function<void(const v1::Order&)> give_order);
  void Amend(v1::Outcome& outcome) const { arbiter_->Amend(outcome); }

  void Configure(DataPlaneOptions& options);
  // Null before it is destroyed.
  void Serve(DataPlane* data_plane);

  // Returns false if `report` must be passed on.
  bool Hear(const v1::Report& report);
  void Obey(const v1::FaultOrder& order);
  void OnOtherJobLost(uint32_t job) {
    if (agent_) agent_->OnJobLost(job);
  }
  void OnChildLost(uint32_t node, bool silent);

 private:
  void Report(const v1::FaultReport& report) const;
  void ScheduleBeat();

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  const std::vector<uint32_t>& data_nodes_;
  JobTree& tree_;
  std::function<void(const v1::Report&)> report_;
  DataPlane* data_plane_ = nullptr;
  std::optional<FaultAgent> agent_;
  std::optional<FaultArbiter> arbiter_;
  os::Subscription beat_;
};

}  // namespace mpid::daemon
