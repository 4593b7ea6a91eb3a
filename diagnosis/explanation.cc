#include "diagnosis/explanation.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "diagnosis/wording.h"
#include "proto/job_spec.h"

namespace mpid::diagnosis {
namespace {

using Lines = std::vector<std::string>;
using Self = std::optional<RankId>;

std::string Joined(Lines words) {
  std::erase(words, "");
  return absl::StrJoin(words, " ");
}

// Ranks are folded if their texts are equal, or else if they are with peers named by distance.
std::vector<Fold> FoldBy(const WaitGraph& graph,
                         const std::function<std::string(const v1::RankFindings&, Self)>& say) {
  constexpr size_t kFewestByDistance = 3;
  std::map<std::string, RankSet> equal;
  for (const auto& [id, rank] : graph.ranks()) equal[say(*rank, std::nullopt)].insert(id);
  equal.erase("");
  std::vector<Fold> folds;
  std::map<std::string, std::vector<Fold>> alike;
  for (auto& [text, ranks] : equal) {
    const RankId first = *ranks.begin();
    (ranks.size() > 1 ? folds : alike[say(*graph.ranks().at(first), first)])
        .push_back({std::move(ranks), text});
  }
  for (auto& [text, singles] : alike) {
    if (singles.size() < kFewestByDistance) {
      folds.insert(folds.end(), singles.begin(), singles.end());
      continue;
    }
    Fold& fold = folds.emplace_back(Fold{.text = text});
    for (Fold& single : singles) fold.ranks.merge(single.ranks);
  }
  std::sort(folds.begin(), folds.end(),
            [](const Fold& one, const Fold& other) { return one.ranks < other.ranks; });
  return folds;
}

std::string Absentees(const WaitGraph& graph, const v1::Operation& collective) {
  const RankSet& awaited = graph.AwaitedIn(collective);
  if (!awaited.empty()) return ", waiting for " + Phrase(awaited);
  return collective.other_job() ? ", with another job" : "";
}

std::string Describe(const WaitGraph& graph, const v1::Wait& wait, const v1::Operation& operation,
                     Self self) {
  const std::string& name = operation.request_name();
  const std::string quoted = name.empty() ? "" : absl::StrCat("\"", proto::Printable(name), "\"");
  if (!operation.has_collective()) {
    return Joined({KindOf(operation), quoted, Particulars(operation, self)});
  }
  return Joined({CollectiveCall(operation, wait.call()), quoted, Particulars(operation)}) +
         Absentees(graph, operation);
}

// Whether the call's own name says what kind of operation it is.
bool Names(const std::string& call, const v1::Operation& operation) {
  if (operation.has_collective()) return !WaitsForRequests(call);
  for (const char* name : {"MPI_Send", "MPI_Ssend", "MPI_Rsend", "MPI_Recv", "MPI_Probe",
                           "MPI_Mprobe", "MPI_Win_lock"}) {
    if (call == name || call == absl::StrCat(name, "_c")) return true;
  }
  return false;
}

std::string Describe(const WaitGraph& graph, const v1::Wait& wait, Self self) {
  std::string call = proto::Printable(wait.call());
  Lines lines;
  for (const v1::Operation& operation : wait.operations()) {
    lines.push_back(Describe(graph, wait, operation, self));
  }
  if (wait.more()) lines.emplace_back("and more");
  if (lines.size() > 1) {
    return absl::StrCat(call, wait.for_any() ? ", for any of\n  " : ", for\n  ",
                        absl::StrJoin(lines, "\n  "));
  }
  if (lines.empty() || lines[0] == KindOf(v1::Operation())) return call;
  const v1::Operation& only = wait.operations().empty() ? v1::Operation() : wait.operations(0);
  if (!Names(call, only)) return absl::StrCat(call, ", for ", lines[0]);
  return only.has_collective() ? lines[0] : Joined({call, Particulars(only, self)});
}

std::string StateOf(const WaitGraph& graph, const v1::RankFindings& rank, Self self) {
  if (rank.state() == v1::RANK_STATE_EXITED) return "ended";
  Lines threads;
  for (const v1::Wait& wait : rank.waits()) threads.push_back(Describe(graph, wait, self));
  std::sort(threads.begin(), threads.end());
  if (!threads.empty()) {
    if (rank.other_threads()) threads.emplace_back("(other threads could call MPI)");
    if (rank.stopped()) threads.emplace_back("(stopped)");
    return absl::StrJoin(threads, "\n");
  }
  return absl::StrCat(rank.stopped() ? "stopped " : "running ",
                      !rank.call().empty() ? "in " + proto::Printable(rank.call())
                      : rank.state() == v1::RANK_STATE_STARTED   ? "before MPI_Init"
                      : rank.state() == v1::RANK_STATE_FINALIZED ? "after MPI_Finalize"
                                                                 : "outside MPI");
}

std::string NearMissOf(const v1::RankFindings& rank, Self self) {
  for (const v1::Operation& receive : rank.posted().first()) {
    if (!receive.has_near_miss() || !rank.stalled()) continue;
    const v1::Operation& message = receive.near_miss();
    const std::string wanted = receive.communicator().context() != message.communicator().context()
                                   ? "one on " + NameOf(receive.communicator())
                               : receive.has_tag() && receive.tag() != message.tag()
                                   ? TagOf(receive)
                                   : "one from " + PeerOf(receive, self);
    return absl::StrCat("the ", KindOf(receive), " wants ", wanted, ", but there is a message ",
                        Particulars(message, self));
  }
  return "";
}

std::string Describe(const std::vector<RankId>& cycle) {
  constexpr size_t kMostNamed = 10;
  std::string text = "cycle: ";
  for (size_t i = 0; i < cycle.size(); ++i) {
    if (cycle.size() <= kMostNamed || i < 3 || i + 1 == cycle.size()) {
      absl::StrAppend(&text, NameOf(cycle[i]), " -> ");
    } else if (i == 3) {
      text += "... -> ";
    }
  }
  text += NameOf(cycle[0]);
  return cycle.size() <= kMostNamed ? text : absl::StrCat(text, " (", cycle.size(), " ranks)");
}

std::string Describe(const Mismatch& mismatch) {
  std::map<RankSet, std::string> by_rank;
  for (const auto& [call, ranks] : mismatch.callers) by_rank[ranks] = call;
  Lines parts;
  for (const auto& [ranks, call] : by_rank) parts.push_back(Phrase(ranks) + " called " + call);
  return absl::StrCat("mismatch on ", NameOf(mismatch.communicator), ": ",
                      absl::StrJoin(parts, ", but "));
}

Lines Hints(const WaitGraph& graph) {
  bool unbuffered = false;
  bool unequal_operators = false;
  for (const auto& [id, rank] : graph.ranks()) {
    for (const v1::Wait& wait : rank->waits()) {
      for (const v1::Operation& operation : wait.operations()) {
        unbuffered |= rank->stalled() && operation.kind() == v1::Operation::KIND_SEND &&
                      !operation.matched() && !operation.partitioned();
        unequal_operators |=
            rank->stalled() && operation.collective().sized() && graph.AwaitedIn(operation).empty();
      }
    }
  }
  Lines hints;
  if (unbuffered) {
    hints.emplace_back("note: a send that is too large to be buffered waits for its receive");
  }
  if (unequal_operators) {
    hints.emplace_back("mismatch: all ranks are in MPI_Allreduce, but with different operators");
  }
  return hints;
}

void Append(Lines lines, size_t most, std::string& text) {
  if (lines.size() > most) {
    const size_t rest = lines.size() - most;
    lines.resize(most);
    lines.push_back(absl::StrCat("... and ", rest, " more"));
  }
  for (const std::string& line : lines) {
    absl::StrAppend(&text, "  ", absl::StrReplaceAll(line, {{"\n", "\n    "}}), "\n");
  }
}

}  // namespace

std::vector<Fold> FoldStates(const WaitGraph& graph) {
  return FoldBy(graph, std::bind_front(StateOf, std::cref(graph)));
}

std::string Explain(const WaitGraph& graph, size_t most) {
  constexpr size_t kMostCycles = 4;
  Lines states;
  for (const Fold& fold : FoldStates(graph)) {
    states.push_back(Phrase(fold.ranks) + ": " + fold.text);
  }
  Lines cycles;
  for (const std::vector<RankId>& cycle : graph.Cycles()) cycles.push_back(Describe(cycle));
  Lines mismatches;
  for (const Mismatch& mismatch : graph.Mismatches()) mismatches.push_back(Describe(mismatch));
  Lines misses;
  for (const Fold& fold : FoldBy(graph, NearMissOf)) {
    misses.push_back(absl::StrCat("near miss at ", Phrase(fold.ranks), ": ", fold.text));
  }
  std::string text;
  Append(std::move(states), most, text);
  Append(std::move(cycles), std::min(most, kMostCycles), text);
  Append(std::move(mismatches), most, text);
  Append(std::move(misses), most, text);
  Append(Hints(graph), most, text);
  if (const RankSet laggards = graph.Laggards(); !laggards.empty()) {
    Append({"held up by " + Phrase(laggards)}, most, text);
  }
  return text;
}

}  // namespace mpid::diagnosis
