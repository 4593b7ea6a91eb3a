#include "daemon/worker/faults/faults.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/worker/tree/silence.h"

namespace mpid::daemon {

Faults::Faults(os::EventLoop& loop, const v1::Assignment& job,
               const std::vector<uint32_t>& data_nodes, JobTree& tree,
               std::function<void(const v1::Report&)> report)
    : loop_(loop), job_(job), data_nodes_(data_nodes), tree_(tree), report_(std::move(report)) {
  if (job.spec().nodes_size() > 1 && job.spec().settings().node_timeout_seconds() != 0) {
    ScheduleBeat();
  }
}

void Faults::ScheduleBeat() {
  const Silence silence(job_.spec().settings());
  beat_ = loop_.After(silence.beat(), [this, silence] {
    tree_.Beat();
    if (data_plane_ != nullptr) data_plane_->Beat(silence.beats_to_lose_node());
    ScheduleBeat();
  });
}

void Faults::Preside(Coordinator& coordinator, std::function<void(const v1::Order&)> give_order) {
  arbiter_.emplace(loop_, job_.spec(), coordinator,
                   FaultArbiter::Powers{report_, std::move(give_order)});
}

void Faults::Configure(DataPlaneOptions& options) {
  options.survives = job_.spec().settings().survival() != v1::SURVIVAL_NONE;
  options.on_rank_lost = [this](ops::ProcessId rank) {
    loop_.Post([this, rank] {
      if (agent_) agent_->OnRankLost(rank);
    });
  };
  options.on_link_lost = [this](uint64_t node, const std::string& cause) {
    v1::FaultReport report;
    report.mutable_broken_link()->set_from_node(job_.node());
    report.mutable_broken_link()->set_to_node(data_nodes_[node]);
    report.mutable_broken_link()->set_cause(cause);
    loop_.Post([this, report] { Report(report); });
  };
}

void Faults::Serve(DataPlane* data_plane) {
  data_plane_ = data_plane;
  agent_.reset();
  if (data_plane != nullptr)
    agent_.emplace(loop_, *data_plane, std::bind_front(&Faults::Report, this));
}

bool Faults::Hear(const v1::Report& report) {
  if (report.has_initialized() && agent_) agent_->OnNewWorld();
  if (!report.has_fault()) return false;
  const v1::FaultReport& fault = report.fault();
  if (fault.has_ballot_link()) {
    const v1::BallotLink& cast = fault.ballot_link();
    if (agent_) agent_->TakeBallot({cast.world(), cast.rank()}, cast.link());
    return true;
  }
  if (fault.has_rank_loss() && agent_) {
    agent_->Bury({fault.rank_loss().world(), fault.rank_loss().rank()});
  }
  if (arbiter_) arbiter_->Hear(fault);
  return arbiter_.has_value();
}

void Faults::Obey(const v1::FaultOrder& order) {
  if (order.has_lost_node()) tree_.DropChild(order.lost_node());
  if (!agent_) return;
  if (order.has_lost_node() && order.lost_node() != job_.node()) {
    const auto place = std::find(data_nodes_.begin(), data_nodes_.end(), order.lost_node());
    if (place != data_nodes_.end()) agent_->OnNodeLost(place - data_nodes_.begin());
  } else if (order.has_revocation()) {
    agent_->OnRevocation(order.revocation());
  } else if (order.has_verdict()) {
    agent_->OnVerdict(order.verdict());
  }
}

void Faults::OnChildLost(uint32_t node, bool silent) {
  v1::FaultReport report;
  report.mutable_node_loss()->set_node(node);
  if (silent) {
    report.mutable_node_loss()->set_detail(absl::StrCat(
        "it was silent for over ", job_.spec().settings().node_timeout_seconds(), " s"));
  }
  Report(report);
}

void Faults::Report(const v1::FaultReport& report) const {
  v1::Report whole;
  *whole.mutable_fault() = report;
  report_(whole);
}

}  // namespace mpid::daemon
