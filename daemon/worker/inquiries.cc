#include "daemon/worker/inquiries.h"

#include <utility>

#include "diagnosis/question.h"
#include "diagnosis/rank_set.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::seconds kTimeToTravel(1);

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

void Inquiries::Ask(const v1::Question& question, std::optional<uint32_t> node,
                    OnFindings on_findings) {
  const v1::JobSpec& spec = scene_.job.spec();
  const uint32_t own = scene_.job.node();
  const uint64_t id = ++last_id_;
  Asked& asked = asked_[id] = {std::move(on_findings)};
  const uint32_t end = node ? *node + 1 : spec.nodes_size();
  for (uint32_t each = node.value_or(0); each < end; ++each) {
    if (lost_.contains(each)) {
      asked.answers[each] = Lost(spec, each, question);
    } else {
      asked.awaited.insert(each);
    }
  }
  if (asked.awaited.empty()) return Finish(id);
  asked.patience = scene_.loop.After(diagnosis::TimeAllowedFor(question) + kTimeToTravel,
                                     [this, id] { Finish(id); });
  v1::Report report;
  if (node) report.mutable_relay()->set_node(*node);
  v1::Inquiry& inquiry = *report.mutable_relay()->mutable_inquiry();
  inquiry.set_id(id);
  inquiry.set_node(own);
  *inquiry.mutable_question() = question;
  const bool asks_itself = asked.awaited.contains(own);
  if (asked.awaited.size() > (asks_itself ? 1 : 0)) scene_.report(report);
  if (asks_itself) Examine(inquiry);
}

void Inquiries::Obey(const v1::Order& order) {
  if (order.has_inquiry() && order.inquiry().node() != scene_.job.node()) Examine(order.inquiry());
  for (const v1::NodeFindings& answer : order.testimony().findings().nodes()) {
    Take(order.testimony().id(), answer);
  }
}

void Inquiries::Examine(const v1::Inquiry& inquiry) {
  const uint64_t key = ++last_id_;
  const auto answer = [this, key, id = inquiry.id(), asker = inquiry.node()](v1::NodeFindings own) {
    scene_.loop.Post([this, key] { examinations_.erase(key); });
    if (own.ByteSizeLong() > diagnosis::kMostFindingsBytes) {
      own = Unknown(own.node(), diagnosis::kTooMuch);
    }
    if (asker == scene_.job.node()) return Take(id, std::move(own));
    v1::Report report;
    report.mutable_relay()->set_node(asker);
    v1::Testimony& testimony = *report.mutable_relay()->mutable_testimony();
    testimony.set_id(id);
    *testimony.mutable_findings()->add_nodes() = std::move(own);
    scene_.report(report);
  };
  examinations_.try_emplace(key, scene_, inquiry.question(), answer).first->second.Start();
}

void Inquiries::Take(uint64_t id, v1::NodeFindings answer) {
  const auto entry = asked_.find(id);
  if (entry == asked_.end() || entry->second.awaited.erase(answer.node()) == 0) return;
  Asked& asked = entry->second;
  const uint32_t node = answer.node();
  asked.answers[node] = std::move(answer);
  if (asked.awaited.empty()) Finish(id);
}

void Inquiries::Finish(uint64_t id) {
  Asked asked = std::move(asked_.extract(id).mapped());
  for (const uint32_t node : asked.awaited) {
    asked.answers[node] = Unknown(node, "the job's worker does not answer");
  }
  v1::Findings findings;
  for (auto& [node, answer] : asked.answers) {
    answer.set_host(scene_.job.spec().nodes(static_cast<int>(node)).name());
    *findings.add_nodes() = std::move(answer);
  }
  asked.on_findings(std::move(findings));
}

}  // namespace mpid::daemon
