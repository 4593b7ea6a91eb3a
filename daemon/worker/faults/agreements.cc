#include "daemon/worker/faults/agreements.h"

#include <algorithm>
#include <iterator>

#include "daemon/worker/faults/process_runs.h"

namespace mpid::daemon {

void Agreements::Count(const v1::Ballot& ballot) {
  const ops::ProcessId voter{ballot.world(), ballot.rank()};
  if (lost_.contains(voter)) return;
  const auto [entry, is_first] = open_.try_emplace(ballot.topic());
  Agreement& agreement = entry->second;
  if (is_first) {
    agreement.members = ProcessesIn(ballot.members());
    std::set_difference(agreement.members.begin(), agreement.members.end(), lost_.begin(),
                        lost_.end(), std::inserter(agreement.awaited, agreement.awaited.end()));
  }
  agreement.awaited.erase(voter);
  agreement.flags[ballot.second_side() ? 1 : 0] &= ballot.flags();
  agreement.acknowledged_by[voter] = ProcessesIn(ballot.acknowledged());
  for (const ops::ProcessId process : ProcessesIn(ballot.known_lost())) {
    if (!lost_.contains(process)) agreement.rumoured_lost.insert(process);
  }
  if (TryDecide(entry->first, agreement)) open_.erase(entry);
}

void Agreements::Lose(const std::vector<ops::ProcessId>& processes) {
  lost_.insert(processes.begin(), processes.end());
  for (auto entry = open_.begin(); entry != open_.end();) {
    Agreement& agreement = entry->second;
    for (const ops::ProcessId process : processes) {
      agreement.awaited.erase(process);
      agreement.rumoured_lost.erase(process);
    }
    entry = TryDecide(entry->first, agreement) ? open_.erase(entry) : std::next(entry);
  }
}

bool Agreements::TryDecide(const std::string& topic, const Agreement& agreement) const {
  if (!agreement.awaited.empty() || !agreement.rumoured_lost.empty()) return false;
  std::vector<ops::ProcessId> lost;
  std::set_intersection(agreement.members.begin(), agreement.members.end(), lost_.begin(),
                        lost_.end(), std::back_inserter(lost));
  v1::Verdict verdict;
  verdict.set_topic(topic);
  verdict.set_first_side_flags(agreement.flags[0]);
  verdict.set_second_side_flags(agreement.flags[1]);
  *verdict.mutable_lost() = RunsOf(lost);
  for (const auto& [voter, acknowledged] : agreement.acknowledged_by) {
    if (!lost_.contains(voter) && acknowledged != lost) verdict.set_unacknowledged(true);
  }
  announce_(verdict);
  return true;
}

}  // namespace mpid::daemon
