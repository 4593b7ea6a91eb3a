#include "daemon/inspect/inspector.h"

#include <cerrno>
#include <utility>

#include "daemon/inspect/translator.h"
#include "diagnosis/question.h"

namespace mpid::daemon {
namespace {

// Ranks stall, and end, in crowds.
constexpr std::chrono::milliseconds kBeforeStallCheck(100);

}  // namespace

Inspector::Inspector(Scene scene)
    : scene_(std::move(scene)),
      queries_(scene_),
      watching_(scene_.job.spec().settings().on_deadlock() != v1::ON_DEADLOCK_IGNORE) {
  if (watching_ && scene_.job.node() == 0) watch_.emplace(scene_, queries_);
  if (scene_.job.spec().nodes(static_cast<int>(scene_.job.node())).ranks().empty()) OnRankStill();
}

void Inspector::Answer(const v1::JobQuery& query, std::function<void(const v1::JobReply&)> send) {
  queries_.Examine(query.question(), std::nullopt,
                   [id = query.id(), send = std::move(send)](v1::Findings findings) {
                     v1::JobReply reply;
                     reply.set_id(id);
                     if (findings.ByteSizeLong() <= diagnosis::kMostFindingsBytes) {
                       *reply.mutable_findings() = std::move(findings);
                     } else {
                       reply.set_error(diagnosis::kTooMuch);
                     }
                     send(reply);
                   });
}

bool Inspector::Hear(const v1::Report& report) {
  if (!report.has_node_stalled() || scene_.job.node() != 0) return false;
  if (watch_) watch_->OnNodeStalled(report.node_stalled());
  return true;
}

void Inspector::OnNodeLost(uint32_t node) {
  queries_.Forget(node);
  if (watch_) watch_->OnNodeStalled(node);
}

void Inspector::StopWatching() {
  watching_ = false;
  stall_check_.reset();
  if (watch_) watch_->Stop();
}

void Inspector::AddStatus(v1::NodeStatus& status) const {
  if (watch_) AddCounters({{"deadlocks", watch_->deadlocks()}}, *status.mutable_counters());
}

void Inspector::OnRankStill() {
  if (!watching_ || stall_check_) return;
  stall_check_ = scene_.loop.After(kBeforeStallCheck, [this] { CheckForStall(); });
}

void Inspector::CheckForStall() {
  stall_check_.reset();
  bool all = true;
  scene_.for_each_rank([&](const Rank& rank) {
    if (!all || !rank.running()) return;
    const ops::Endpoint* endpoint = scene_.EndpointOf(rank.process());
    all = endpoint != nullptr && HasStalled(*endpoint);
  });
  if (!all) return;
  v1::Report report;
  report.set_node_stalled(scene_.job.node());
  scene_.report(report);
}

void Inspector::Reach(ops::ProcessId asker, const proto::Reach& reach) {
  const ops::Node& node = scene_.data_plane()->site().node();
  const ops::ProcessId process{reach.world, reach.rank};
  const std::optional<v1::Process> rank = RankOfThisJob(node, process);
  if (!rank) return AnswerReach(asker, {.error = EXDEV});
  v1::Question question;
  v1::RankRange& range = *question.add_ranks();
  range.set_world(rank->world());
  range.set_first(rank->rank());
  range.set_last(rank->rank());
  question.set_flush_trace(reach.signal == proto::Reach::kFlushTrace);
  if (!question.flush_trace()) question.set_signal(reach.signal);
  const bool must_run = question.signal() != 0;
  queries_.Examine(question, scene_.data_nodes.at(node.NodeOf(process)),
                   [this, asker, must_run](const v1::Findings& findings) {
                     const v1::NodeFindings& there = findings.nodes(0);
                     if (!there.error().empty()) return AnswerReach(asker, {.error = ETIMEDOUT});
                     if (there.ranks().empty() || there.ranks(0).pid() == 0 ||
                         (must_run && there.ranks(0).state() == v1::RANK_STATE_EXITED)) {
                       return AnswerReach(asker, {.error = ESRCH});
                     }
                     AnswerReach(asker, {.pid = there.ranks(0).pid()});
                   });
}

void Inspector::AnswerReach(ops::ProcessId asker, const proto::ReachReply& reply) const {
  scene_.for_each_rank([&](const Rank& rank) {
    if (rank.process() == asker) rank.AnswerReach(reply);
  });
}

}  // namespace mpid::daemon
