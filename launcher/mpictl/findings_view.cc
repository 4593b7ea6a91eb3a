#include "launcher/mpictl/findings_view.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "diagnosis/explanation.h"
#include "diagnosis/wording.h"
#include "launcher/common/job_view.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

using diagnosis::NameOf;
using diagnosis::RankId;
using diagnosis::Verdict;

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

const char* Headline(Verdict verdict) {
  switch (verdict) {
    case Verdict::kDeadlock:
      return "deadlock: every rank waits, and nothing is in flight";
    case Verdict::kSuspected:
      return "suspected hang: every rank waits, but some have other threads";
    case Verdict::kOpen:
      return "every rank waits, some for a process outside the job";
    case Verdict::kUnsettled:
      return "the ranks wait for data in flight, for files, or for a node that does not answer";
    case Verdict::kRunning:
      break;
  }
  return "the job is running";
}

Row RowOf(const v1::Operation& operation, bool awaited) {
  const bool is_message = operation.kind() >= v1::Operation::KIND_SEND &&
                          operation.kind() <= v1::Operation::KIND_MESSAGE;
  const bool has_tag = is_message && operation.has_communicator() && !operation.has_collective();
  std::vector<std::string> notes;
  if (awaited) notes.emplace_back("awaited");
  if (operation.matched()) notes.emplace_back("matched");
  if (operation.type_id() != 0) {
    notes.push_back(absl::StrCat("type ", operation.type_id(),
                                 operation.type_name().empty() ? "" : " ", operation.type_name()));
  }
  if (!operation.request_name().empty()) notes.push_back('"' + operation.request_name() + '"');
  const bool has_peer = is_message || operation.kind() == v1::Operation::KIND_LOCK ||
                        operation.kind() == v1::Operation::KIND_ONE_SIDED;
  return {
      operation.has_collective() ? diagnosis::CollectiveCall(operation, "")
                                 : diagnosis::KindOf(operation),
      has_peer ? absl::StrReplaceAll(diagnosis::PeerOf(operation), {{"rank ", ""}, {" rank", ""}})
               : "-",
      !has_tag              ? "-"
      : operation.has_tag() ? absl::StrCat(operation.tag())
                            : "any",
      operation.kind() == v1::Operation::KIND_COLLECTIVE ? "-" : absl::StrCat(operation.bytes()),
      operation.has_communicator() ? NameOf(operation.communicator()) : "-",
      OrDash(absl::StrJoin(notes, ", "))};
}

std::string Percent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

}  // namespace

std::map<RankId, FoundRank> RanksOf(const v1::Findings& findings) {
  std::map<RankId, FoundRank> ranks;
  for (const v1::NodeFindings& node : findings.nodes()) {
    for (const v1::RankFindings& rank : node.ranks()) {
      ranks[RankId::Of(rank.process())] = {&node, &rank};
    }
  }
  return ranks;
}

std::map<RankId, Activity> ActivityOf(const v1::Findings& findings) {
  const auto rate = [](uint64_t amount, const v1::NodeFindings& node) {
    return 1e9 * static_cast<double>(amount) /
           static_cast<double>(std::max<uint64_t>(node.sampled_nanoseconds(), 1));
  };
  std::map<RankId, Activity> all;
  for (const auto& [id, found] : RanksOf(findings)) {
    Activity& activity = all[id];
    for (const v1::Counter& call : found.rank->samples_in_call()) {
      const double share = static_cast<double>(call.value()) / std::max(found.rank->samples(), 1U);
      activity.share_of_call[call.name()] = share;
      activity.share_in_mpi += share;
    }
    for (const v1::Flow& flow : found.rank->received()) {
      activity.messages_received += rate(flow.messages(), *found.node);
      activity.bytes_received += rate(flow.bytes(), *found.node);
    }
  }
  for (const v1::NodeFindings& node : findings.nodes()) {
    for (const v1::Flow& flow : node.sent_here()) {
      const auto sender = all.find(RankId::Of(flow.from()));
      if (sender == all.end()) continue;
      sender->second.messages_sent += rate(flow.messages(), node);
      sender->second.bytes_sent += rate(flow.bytes(), node);
    }
  }
  return all;
}

std::string WhyAsText(const v1::Findings& findings, Verdict verdict) {
  return absl::StrCat(Headline(verdict), "\n",
                      diagnosis::Explain(diagnosis::WaitGraph(findings), SIZE_MAX));
}

std::string WhyAsGraphviz(const v1::Findings& findings) {
  const diagnosis::WaitGraph graph(findings);
  const std::vector<diagnosis::Fold> folds = diagnosis::FoldStates(graph);
  diagnosis::RankSet in_cycles;
  for (const std::vector<RankId>& cycle : graph.Cycles())
    in_cycles.insert(cycle.begin(), cycle.end());
  std::map<RankId, RankId> first_of_fold;
  for (const diagnosis::Fold& fold : folds) {
    for (const RankId rank : fold.ranks) first_of_fold[rank] = *fold.ranks.begin();
  }
  std::string text = "digraph waits {\n  node [shape=box];\n";
  for (const diagnosis::Fold& fold : folds) {
    const std::string name = NameOf(*fold.ranks.begin());
    diagnosis::RankSet targets;
    bool in_cycle = false;
    for (const RankId rank : fold.ranks) {
      in_cycle = in_cycle || in_cycles.contains(rank);
      for (const RankId other : graph.AwaitedBy(rank)) {
        targets.insert(first_of_fold.try_emplace(other, other).first->second);
      }
    }
    absl::StrAppendFormat(
        &text, "  \"%s\" [label=\"%s\\l%s\\l\"%s];\n", name, diagnosis::Phrase(fold.ranks),
        absl::StrReplaceAll(fold.text,
                            {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}, {"\n", "\\l"}}),
        in_cycle ? ", color=red" : "");
    for (const RankId target : targets) {
      absl::StrAppendFormat(&text, "  \"%s\" -> \"%s\";\n", name, NameOf(target));
    }
  }
  return text + "}\n";
}

std::string QueuesAsTable(const v1::Findings& findings) {
  std::vector<Row> rows = {
      {"RANK", "QUEUE", "OPERATION", "PEER", "TAG", "BYTES", "COMMUNICATOR", "NOTES"}};
  for (const auto& [id, found] : RanksOf(findings)) {
    for (const auto& [name, queue] : {std::pair("posted", &found.rank->posted()),
                                      std::pair("unexpected", &found.rank->unexpected()),
                                      std::pair("pending", &found.rank->pending())}) {
      for (const v1::Operation& operation : queue->first()) {
        Row& row = rows.emplace_back(RowOf(operation, operation.awaited()));
        row.insert(row.begin(), {NameOf(id), name});
      }
      if (const auto listed = static_cast<uint64_t>(queue->first_size());
          queue->length() > listed) {
        rows.push_back({NameOf(id), name,
                        absl::StrCat("(", queue->length() - listed, " not listed)"), "-", "-", "-",
                        "-", "-"});
      }
    }
  }
  return Table(std::move(rows));
}

std::string TrafficAsTable(const v1::Findings& findings) {
  std::map<std::pair<RankId, RankId>, const v1::Flow*> flows;
  for (const auto& [id, found] : RanksOf(findings)) {
    for (const v1::Flow& flow : found.rank->received())
      flows[{RankId::Of(flow.from()), id}] = &flow;
  }
  std::vector<Row> rows = {{"FROM", "TO", "MESSAGES", "BYTES"}};
  for (const auto& [ends, flow] : flows) {
    rows.push_back({NameOf(ends.first), NameOf(ends.second), absl::StrCat(flow->messages()),
                    absl::StrCat(flow->bytes())});
  }
  return Table(std::move(rows));
}

std::string TopAsTable(const v1::Findings& findings) {
  std::vector<Row> rows = {
      {"RANK", "HOST", "PID", "IN MPI", "SENT/S", "MB/S", "RECEIVED/S", "MB/S", "MOSTLY IN"}};
  const std::map<RankId, FoundRank> ranks = RanksOf(findings);
  for (const auto& [id, activity] : ActivityOf(findings)) {
    const FoundRank& found = ranks.at(id);
    const auto& calls = activity.share_of_call;
    const auto most = std::max_element(calls.begin(), calls.end(), [](auto& one, auto& other) {
      return one.second < other.second;
    });
    rows.push_back({NameOf(id), found.node->host(), absl::StrCat(found.rank->pid()),
                    Percent(activity.share_in_mpi), absl::StrFormat("%.0f", activity.messages_sent),
                    absl::StrFormat("%.1f", activity.bytes_sent / 1e6),
                    absl::StrFormat("%.0f", activity.messages_received),
                    absl::StrFormat("%.1f", activity.bytes_received / 1e6),
                    found.rank->state() == v1::RANK_STATE_EXITED ? "(ended)"
                    : most == calls.end()                        ? "-"
                                          : most->first + " " + Percent(most->second)});
  }
  return Table(std::move(rows));
}

std::string FinishedAsTable(const v1::FinishedJobList& list) {
  const bool with_users =
      std::any_of(list.jobs().begin(), list.jobs().end(),
                  [](const v1::FinishedJob& job) { return job.uid() != geteuid(); });
  std::vector<Row> rows;
  const auto add = [&](Row row, const std::string& user) {
    if (with_users) row.insert(row.begin() + 1, user);
    rows.push_back(std::move(row));
  };
  add({"JOB", "HOST", "RANKS", "ENDED", "SECONDS", "STATUS", "COMMAND", "CAUSE"}, "USER");
  for (const v1::FinishedJob& job : list.jobs()) {
    add({proto::JobName(job.id()), job.host(), absl::StrCat(job.ranks()),
         absl::FormatTime("%F %T", absl::FromUnixMillis(job.ended_unix_milliseconds()),
                          absl::LocalTimeZone()),
         absl::StrFormat("%.1f", static_cast<double>(job.milliseconds()) / 1000),
         job.has_exit_status() ? absl::StrCat(job.exit_status()) : "?", job.command(),
         OrDash(absl::StrJoin(job.causes(), "; "))},
        with_users ? UserName(job.uid()) : "");
  }
  return Table(std::move(rows));
}

}  // namespace mpid::launcher
