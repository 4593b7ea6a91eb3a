#include "daemon/worker/faults/fault_arbiter.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/worker/faults/process_runs.h"
#include "daemon/worker/tree/reports.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// A link also breaks when the worker at its end dies, which is then the better cause to give.
constexpr std::chrono::milliseconds kComplaintDelay(200);

}  // namespace

FaultArbiter::FaultArbiter(os::EventLoop& loop, const v1::JobSpec& spec, Coordinator& coordinator,
                           Powers powers)
    : loop_(loop),
      spec_(spec),
      coordinator_(coordinator),
      powers_(std::move(powers)),
      agreements_([this](const v1::Verdict& verdict) {
        v1::FaultOrder order;
        *order.mutable_verdict() = verdict;
        Order(order);
      }) {}

void FaultArbiter::Hear(const v1::FaultReport& report) {
  if (coordinator_.ending()) return;
  if (report.has_rank_loss()) {
    OnRankLoss(report.rank_loss());
  } else if (report.has_node_loss()) {
    LoseNode(report.node_loss().node(), report.node_loss().detail());
  } else if (report.has_casualties()) {
    agreements_.Lose(ProcessesIn(report.casualties().processes()));
  } else if (report.has_survivor()) {
    has_survivor_ = true;
  } else if (report.has_broken_link()) {
    complaints_.push_back(loop_.After(kComplaintDelay, [this, link = report.broken_link()] {
      OnBrokenLink(link);
      complaints_.pop_front();
    }));
  } else if (report.has_revocation()) {
    v1::FaultOrder order;
    *order.mutable_revocation() = report.revocation();
    Order(order);
  } else if (report.has_ballot()) {
    agreements_.Count(report.ballot());
  }
}

void FaultArbiter::OnRankLoss(const v1::RankLoss& loss) {
  agreements_.Lose({{loss.world(), loss.rank()}});
  if (loss.exit_status() == 0) {
    has_survivor_ = true;  // It never used MPI.
  } else if (loss.exited() && spec_.settings().survival() == v1::SURVIVAL_KEEP_STATUS) {
    v1::Report report;
    report.mutable_failure()->set_exit_status(loss.exit_status());
    report.mutable_failure()->set_others_may_finish(true);
    powers_.report(report);
  } else {
    Announce(loss.exit_status(), loss.cause());
  }
}

// One of the two must go, and never the launcher's.
void FaultArbiter::OnBrokenLink(const v1::BrokenLink& link) {
  if (coordinator_.ending() || coordinator_.IsLost(link.from_node())) return;
  if (coordinator_.IsLost(link.to_node())) return;
  LoseNode(link.to_node() == 0 ? link.from_node() : link.to_node(),
           absl::StrCat(NameOf(link.from_node()), " cannot reach ", NameOf(link.to_node()), ": ",
                        link.cause()));
}

void FaultArbiter::LoseNode(uint32_t node, const std::string& detail) {
  if (coordinator_.IsLost(node)) return;
  const std::string cause =
      absl::StrCat("lost the job's worker on ", NameOf(node), ", and the ranks there",
                   detail.empty() ? "" : ": ", detail);
  if (spec_.settings().survival() == v1::SURVIVAL_NONE || !coordinator_.HasStarted(node)) {
    return powers_.report(Failure(cause));
  }
  Announce(1, cause);
  v1::FaultOrder order;
  order.set_lost_node(node);
  Order(order);
  coordinator_.GoOnWithout(node);
}

void FaultArbiter::Announce(int exit_status, const std::string& cause) {
  if (!status_of_first_loss_) status_of_first_loss_ = exit_status;
  v1::Report report;
  report.set_warning(cause + "; the others go on");
  powers_.report(report);
}

void FaultArbiter::Amend(v1::Outcome& outcome) const {
  if (!status_of_first_loss_ || has_survivor_ || outcome.exit_status() != 0 ||
      !outcome.causes().empty()) {
    return;
  }
  outcome.set_exit_status(*status_of_first_loss_);
  outcome.add_causes("no rank has survived");
}

void FaultArbiter::Order(const v1::FaultOrder& order) const {
  v1::Order whole;
  *whole.mutable_fault() = order;
  powers_.give_order(whole);
}

std::string FaultArbiter::NameOf(uint32_t node) const {
  return proto::Printable(spec_.nodes(static_cast<int>(node)).name());
}

}  // namespace mpid::daemon
