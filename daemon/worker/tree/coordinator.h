// Decides how a job goes on and how it ends. It runs in the first node's worker, and hears from
// all.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class Coordinator {
 public:
  // `give_order` reaches every worker of the job, this one too.
  Coordinator(int nodes, std::function<void(const v1::Order&)> give_order);

  // Returns false if `report` is for the launcher instead.
  bool Hear(const v1::Report& report);

  // The job lasts for as long as a spawned world does.
  void CountWorld(bool begun);

  // Whether its worker has started its ranks and its data plane.
  bool HasStarted(uint32_t node) const { return nodes_[node] != NodeState::kStarting; }
  bool IsLost(uint32_t node) const { return nodes_[node] == NodeState::kLost; }
  void GoOnWithout(uint32_t node) { EndNode(node, NodeState::kLost); }

  bool ending() const { return ending_; }
  const v1::Outcome& outcome() const { return outcome_; }

 private:
  enum class NodeState { kStarting, kBusy, kIdle, kLost };

  void EndNode(uint32_t node, NodeState state);
  void OnAddress(const v1::DataAddress& address);
  // Nodes that have RDMA leave TCP out, but need it if another has none. Those that are asked give
  // new addresses. False if none was.
  bool AskForTcpIfNeeded();
  void OnFailure(const v1::Failure& failure);
  void OnNodeIdle();

  std::function<void(const v1::Order&)> give_order_;
  v1::DataAddresses addresses_;
  std::vector<NodeState> nodes_;
  int missing_addresses_;
  int busy_nodes_;  // And spawned worlds.
  bool uses_mpi_ = false;
  std::optional<v1::Failure> first_exit_without_mpi_;
  bool ending_ = false;  // What fails from now on is a consequence.
  v1::Outcome outcome_;
};

}  // namespace mpid::daemon
