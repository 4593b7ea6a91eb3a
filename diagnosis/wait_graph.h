// Who waits for whom.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "diagnosis/rank_set.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::diagnosis {

// Ranks that have called different collectives at the same place in a communicator's sequence.
struct Mismatch {
  v1::Communicator communicator;
  std::map<std::string, RankSet> callers;  // By what they called, in words.
};

// `waits` must outlive it.
class WaitGraph {
 public:
  explicit WaitGraph(const v1::Findings& waits);
  WaitGraph(const WaitGraph&) = delete;
  WaitGraph& operator=(const WaitGraph&) = delete;

  const std::map<RankId, const v1::RankFindings*>& ranks() const { return ranks_; }

  // Whom an operation of one of the waits is for. The ranks in a collective wait for each other
  // too, as its algorithm has it; this gives those outside it that hold any of them up.
  const RankSet& AwaitedIn(const v1::Operation& operation) const {
    return *awaited_.at(&operation);
  }
  RankSet AwaitedBy(RankId rank) const;

  // Cycles that have no rank in common. In each, a rank waits for the next, the last for the first.
  // All have stalled: ranks that only doze are read at different times, and may seem to form one.
  std::vector<std::vector<RankId>> Cycles() const;
  // The ranks that are waited for, but do not wait themselves.
  RankSet Laggards() const;
  std::vector<Mismatch> Mismatches() const;

 private:
  std::map<RankId, const v1::RankFindings*> ranks_;
  std::list<RankSet> sets_;
  std::map<const v1::Operation*, const RankSet*> awaited_;
};

}  // namespace mpid::diagnosis
