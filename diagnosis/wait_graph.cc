#include "diagnosis/wait_graph.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "diagnosis/wording.h"

namespace mpid::diagnosis {
namespace {

// A communicator's context, and a place in its sequence of collectives.
using Place = std::pair<std::string, uint32_t>;
// What all ranks must agree on there.
using Signature = std::tuple<std::string, uint32_t, bool, bool, uint64_t>;

Place PlaceOf(const v1::Operation& operation) {
  return {operation.communicator().context(), operation.collective().sequence()};
}

Signature SignatureOf(const v1::Operation& operation) {
  const v1::Collective& collective = operation.collective();
  return {collective.kind(), collective.root(), collective.persistent(), collective.sized(),
          collective.sized() ? operation.bytes() : 0};
}

// Who gives the same is in the same call. Ranks may have skipped different numbers of blocking
// calls, but they cannot be in two different ones that each need them all.
std::pair<Place, Signature> PartyOf(const v1::Operation& operation) {
  constexpr uint32_t kFirstNonblocking = uint32_t{1} << 31;
  const v1::Collective& collective = operation.collective();
  Place place = PlaceOf(operation);
  if (place.second < kFirstNonblocking && (collective.sized() || !collective.members().empty())) {
    place.second = 0;
  }
  return {place, SignatureOf(operation)};
}

template <typename Visit>
void ForEachAwaited(const v1::RankFindings& rank, Visit visit) {
  for (const v1::Wait& wait : rank.waits()) {
    for (const v1::Operation& operation : wait.operations()) visit(wait, operation);
  }
}

}  // namespace

WaitGraph::WaitGraph(const v1::Findings& waits) {
  for (const v1::NodeFindings& node : waits.nodes()) {
    for (const v1::RankFindings& rank : node.ranks()) ranks_[RankId::Of(rank.process())] = &rank;
  }
  struct Party {
    RankSet* awaited = nullptr;
    RankSet inside;
    const v1::Collective* stalled = nullptr;
  };
  std::map<std::pair<Place, Signature>, Party> parties;
  for (const auto& entry : ranks_) {
    ForEachAwaited(*entry.second, [&](const v1::Wait& /*wait*/, const v1::Operation& operation) {
      Party alone;
      Party& party = operation.has_collective() ? parties[PartyOf(operation)] : alone;
      if (party.awaited == nullptr) party.awaited = &sets_.emplace_back();
      party.inside.insert(entry.first);
      if (entry.second->stalled()) party.stalled = &operation.collective();
      awaited_[&operation] = party.awaited;
      // Its target need not be who holds a lock.
      if (operation.kind() == v1::Operation::KIND_LOCK) return;
      for (const v1::Process& other : operation.processes()) {
        party.awaited->insert(RankId::Of(other));
      }
    });
  }
  // A rank that has started a nonblocking collective is in it, whatever it does meanwhile.
  for (const auto& [id, rank] : ranks_) {
    for (const v1::Operation& started : rank->pending().first()) {
      const auto party = parties.find(PartyOf(started));
      if (party != parties.end()) party->second.inside.insert(id);
    }
  }
  for (const auto& [key, party] : parties) {
    for (const RankId rank : party.inside) party.awaited->erase(rank);
    // An algorithm asks for one absent rank at a time. If it lacks one, nobody can have left.
    if (party.awaited->empty() || party.stalled == nullptr) continue;
    for (const v1::RankRange& members : party.stalled->members()) {
      for (auto member = ranks_.lower_bound({members.world(), members.first()});
           member != ranks_.end() && member->first <= RankId{members.world(), members.last()};
           ++member) {
        if (!party.inside.contains(member->first)) party.awaited->insert(member->first);
      }
    }
  }
}

RankSet WaitGraph::AwaitedBy(RankId rank) const {
  RankSet all;
  if (const auto found = ranks_.find(rank); found != ranks_.end()) {
    ForEachAwaited(*found->second, [&](const v1::Wait& /*wait*/, const v1::Operation& operation) {
      all.insert(AwaitedIn(operation).begin(), AwaitedIn(operation).end());
    });
  }
  return all;
}

// A search in depth. A rank is done once it is in a cycle, or leads to none of those that are left.
std::vector<std::vector<RankId>> WaitGraph::Cycles() const {
  std::vector<std::vector<RankId>> cycles;
  RankSet seen;
  for (const auto& [rank, findings] : ranks_) {
    if (!findings->stalled()) seen.insert(rank);
  }
  for (const auto& [start, findings] : ranks_) {
    if (!seen.insert(start).second) continue;
    std::vector<RankId> path = {start};
    RankSet on_path = {start};
    while (!path.empty()) {
      const RankSet awaited = AwaitedBy(path.back());
      auto done = path.end() - 1;
      const auto back = std::find_if(awaited.begin(), awaited.end(),
                                     [&](RankId rank) { return on_path.contains(rank); });
      const auto onward = std::find_if(awaited.begin(), awaited.end(),
                                       [&](RankId rank) { return !seen.contains(rank); });
      if (back != awaited.end()) {
        done = std::find(path.begin(), path.end(), *back);
        std::vector<RankId>& cycle = cycles.emplace_back(done, path.end());
        std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end()), cycle.end());
      } else if (onward != awaited.end()) {
        seen.insert(*onward);
        on_path.insert(*onward);
        path.push_back(*onward);
        continue;
      }
      std::for_each(done, path.end(), [&](RankId rank) { on_path.erase(rank); });
      path.erase(done, path.end());
    }
  }
  return cycles;
}

RankSet WaitGraph::Laggards() const {
  RankSet laggards;
  for (const RankSet& awaited : sets_) {
    for (const RankId rank : awaited) {
      const auto found = ranks_.find(rank);
      if (found == ranks_.end() || found->second->waits().empty()) laggards.insert(rank);
    }
  }
  return laggards;
}

// A rank that has left a collective may have left a message of it, which says what it called.
std::vector<Mismatch> WaitGraph::Mismatches() const {
  struct Evidence {
    v1::Communicator communicator;
    std::set<Signature> signatures;
    std::map<RankId, std::string> calls;
  };
  std::map<Place, Evidence> places;
  const auto note = [&places](const v1::Operation& operation, RankId caller, std::string call) {
    Evidence& evidence = places[PlaceOf(operation)];
    if (evidence.communicator.name().empty()) evidence.communicator = operation.communicator();
    evidence.signatures.insert(SignatureOf(operation));
    evidence.calls.emplace(caller, std::move(call));
  };
  for (const auto& entry : ranks_) {
    ForEachAwaited(*entry.second, [&](const v1::Wait& wait, const v1::Operation& operation) {
      if (operation.has_collective()) {
        note(operation, entry.first, CollectiveCall(operation, wait.call()));
      }
    });
  }
  for (const auto& [id, rank] : ranks_) {
    for (const v1::Operation& message : rank->unexpected().first()) {
      if (message.has_collective() && !message.processes().empty()) {
        note(message, RankId::Of(message.processes(0)), CollectiveCall(message, ""));
      }
    }
  }
  // After the first on a communicator, the ranks are out of step anyway.
  std::vector<Mismatch> mismatches;
  for (auto& [place, evidence] : places) {
    if (evidence.signatures.size() < 2 ||
        (!mismatches.empty() && mismatches.back().communicator.context() == place.first)) {
      continue;
    }
    Mismatch& mismatch = mismatches.emplace_back(Mismatch{std::move(evidence.communicator)});
    for (const auto& [rank, call] : evidence.calls) mismatch.callers[call].insert(rank);
  }
  return mismatches;
}

}  // namespace mpid::diagnosis
