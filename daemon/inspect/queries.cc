#include "daemon/inspect/queries.h"

#include <utility>

#include "diagnosis/question.h"
#include "diagnosis/rank_set.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::seconds kTimeToTravel(1);
constexpr std::chrono::seconds kTimeForStatus(2);

v1::NodeFindings Unknown(uint32_t node, const char* why) {
  v1::NodeFindings findings;
  findings.set_node(node);
  findings.set_error(why);
  return findings;
}

v1::NodeFindings Lost(const v1::JobSpec& spec, uint32_t node, const v1::Question& question) {
  v1::NodeFindings findings;
  findings.set_node(node);
  findings.set_at_rest(true);
  for (const uint32_t number : spec.nodes(static_cast<int>(node)).ranks()) {
    if (!diagnosis::IsAskedAbout({0, number}, question)) continue;
    v1::RankFindings& rank = *findings.add_ranks();
    rank.mutable_process()->set_rank(number);
    rank.set_state(v1::RANK_STATE_EXITED);
  }
  return findings;
}

}  // namespace

void Queries::Examine(const v1::Question& question, std::optional<uint32_t> node,
                      OnFindings on_findings) {
  v1::JobQuery query;
  *query.mutable_question() = question;
  const auto combine = [this, question, node,
                        on_findings = std::move(on_findings)](Replies& replies) {
    const v1::JobSpec& spec = scene_.job.spec();
    const uint32_t end = node ? *node + 1 : spec.nodes_size();
    v1::Findings findings;
    for (uint32_t each = node.value_or(0); each < end; ++each) {
      v1::NodeFindings& found = *findings.add_nodes();
      if (v1::Findings& replied = *replies[each].mutable_findings(); !replied.nodes().empty()) {
        found = std::move(*replied.mutable_nodes(0));
      } else {
        found = lost_.contains(each) ? Lost(spec, each, question)
                                     : Unknown(each, "the job's worker does not answer");
      }
      found.set_host(spec.nodes(static_cast<int>(each)).name());
    }
    on_findings(std::move(findings));
  };
  Ask(std::move(query), node, diagnosis::TimeAllowedFor(question) + kTimeToTravel, combine);
}

void Queries::GatherStatus(OnStatus on_status) {
  const uint32_t own = scene_.job.node();
  const bool asks_all = scene_.job.spec().launch() != v1::LAUNCH_DAEMONS;
  Ask({}, asks_all ? std::nullopt : std::optional(own), kTimeForStatus,
      [own, on_status = std::move(on_status)](Replies& replies) {
        v1::NodeStatus& status = *replies[own].mutable_status();
        for (auto& [node, reply] : replies) {
          if (node != own) *status.add_others() = std::move(*reply.mutable_status());
        }
        on_status(status);
      });
}

void Queries::Ask(v1::JobQuery query, std::optional<uint32_t> node,
                  std::chrono::milliseconds timeout, std::function<void(Replies&)> on_replies) {
  const uint64_t id = ++last_id_;
  Pending& pending = pending_[id] = {std::move(on_replies)};
  const uint32_t end = node ? *node + 1 : scene_.job.spec().nodes_size();
  for (uint32_t each = node.value_or(0); each < end; ++each) {
    if (!lost_.contains(each)) pending.awaited.insert(each);
  }
  if (pending.awaited.empty()) return Finish(id);
  pending.timeout = scene_.loop.After(timeout, [this, id] { Finish(id); });

  query.set_id(id);
  query.set_node(scene_.job.node());
  const bool asks_itself = pending.awaited.contains(query.node());
  if (pending.awaited.size() > (asks_itself ? 1 : 0)) {
    v1::Report report;
    if (node) report.mutable_relay()->set_node(*node);
    *report.mutable_relay()->mutable_job_query() = query;
    scene_.report(report);
  }
  if (asks_itself) Answer(query);
}

void Queries::Obey(const v1::Order& order) {
  if (order.has_job_reply()) return Take(order.job_reply());
  if (order.job_query().node() != scene_.job.node()) Answer(order.job_query());
}

void Queries::Answer(const v1::JobQuery& query) {
  if (!query.has_question()) {
    v1::JobReply reply;
    *reply.mutable_status() = scene_.status();
    return Reply(query, std::move(reply));
  }
  const uint64_t key = ++last_id_;
  const auto on_done = [this, key, query](v1::NodeFindings own) {
    scene_.loop.Post([this, key] { examinations_.erase(key); });
    if (own.ByteSizeLong() > diagnosis::kMostFindingsBytes) {
      own = Unknown(own.node(), diagnosis::kTooMuch);
    }
    v1::JobReply reply;
    *reply.mutable_findings()->add_nodes() = std::move(own);
    Reply(query, std::move(reply));
  };
  examinations_.try_emplace(key, scene_, query.question(), on_done).first->second.Start();
}

void Queries::Reply(const v1::JobQuery& query, v1::JobReply reply) {
  reply.set_id(query.id());
  reply.set_node(scene_.job.node());
  if (query.node() == reply.node()) return Take(std::move(reply));
  v1::Report report;
  report.mutable_relay()->set_node(query.node());
  *report.mutable_relay()->mutable_job_reply() = std::move(reply);
  scene_.report(report);
}

void Queries::Take(v1::JobReply reply) {
  const uint64_t id = reply.id();
  const uint32_t node = reply.node();
  const auto entry = pending_.find(id);
  if (entry == pending_.end() || entry->second.awaited.erase(node) == 0) return;
  entry->second.replies[node] = std::move(reply);
  if (entry->second.awaited.empty()) Finish(id);
}

void Queries::Finish(uint64_t id) {
  Pending pending = std::move(pending_.extract(id).mapped());
  pending.on_replies(pending.replies);
}

}  // namespace mpid::daemon
