#include "daemon/worker/tree/coordinator.h"

#include <algorithm>
#include <utility>

namespace mpid::daemon {

Coordinator::Coordinator(int nodes, std::function<void(const v1::Order&)> give_order)
    : give_order_(std::move(give_order)),
      nodes_(nodes),
      missing_addresses_(nodes),
      busy_nodes_(nodes) {
  for (int node = 0; node < nodes; ++node) addresses_.add_of_node();
}

bool Coordinator::Hear(const v1::Report& report) {
  switch (report.kind_case()) {
    case v1::Report::kDataAddress:
      OnAddress(report.data_address());
      break;
    case v1::Report::kInitialized:
      uses_mpi_ = true;
      break;
    case v1::Report::kExitedWithoutMpi:
      if (!first_exit_without_mpi_) first_exit_without_mpi_ = report.exited_without_mpi();
      break;
    case v1::Report::kFailure:
      OnFailure(report.failure());
      break;
    case v1::Report::kNodeIdle:
      EndNode(report.node_idle(), NodeState::kIdle);
      break;
    case v1::Report::kRelay:
      give_order_(report.relay());
      break;
    default:
      return false;
  }
  // The ranks that use MPI would wait for that one for ever.
  if (uses_mpi_ && first_exit_without_mpi_) OnFailure(*first_exit_without_mpi_);
  return true;
}

void Coordinator::OnAddress(const v1::DataAddress& address) {
  if (address.node() >= static_cast<uint32_t>(addresses_.of_node_size())) return;
  *addresses_.mutable_of_node(static_cast<int>(address.node())) = address;
  if (!HasStarted(address.node())) nodes_[address.node()] = NodeState::kBusy;
  if (--missing_addresses_ != 0 || ending_) return;
  if (AskForTcpIfNeeded()) return;
  v1::Order order;
  *order.mutable_data_addresses() = addresses_;
  give_order_(order);
}

bool Coordinator::AskForTcpIfNeeded() {
  const auto needs_tcp = [](const v1::DataAddress& address) {
    return !address.of_lane().empty() && !address.lacks_tcp();
  };
  if (std::ranges::none_of(addresses_.of_node(), needs_tcp)) return false;
  for (const v1::DataAddress& address : addresses_.of_node()) {
    if (!address.lacks_tcp()) continue;
    ++missing_addresses_;
    if (nodes_[address.node()] == NodeState::kBusy) nodes_[address.node()] = NodeState::kStarting;
    v1::Order order;
    order.set_node(address.node());
    order.set_add_tcp(true);
    give_order_(order);
  }
  return missing_addresses_ != 0;
}

void Coordinator::OnFailure(const v1::Failure& failure) {
  if (ending_) return;
  const bool first = outcome_.exit_status() == 0;
  if (first) outcome_.set_exit_status(failure.exit_status());
  if ((first || !failure.others_may_finish()) && !failure.cause().empty()) {
    outcome_.add_causes(failure.cause());
  }
  if (failure.others_may_finish()) return;
  ending_ = true;
  v1::Order order;
  order.mutable_stop();
  give_order_(order);
}

void Coordinator::CountWorld(bool begun) {
  if (!begun) return OnNodeIdle();
  ++busy_nodes_;
}

void Coordinator::EndNode(uint32_t node, NodeState state) {
  if (node >= nodes_.size() || IsLost(node)) return;
  if (std::exchange(nodes_[node], state) != NodeState::kIdle) OnNodeIdle();
}

void Coordinator::OnNodeIdle() {
  if (--busy_nodes_ != 0 || ending_) return;
  ending_ = true;
  v1::Order order;
  order.mutable_finish();
  give_order_(order);
}

}  // namespace mpid::daemon
