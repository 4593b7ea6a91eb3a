// Decides the ranks' agreements, in the first worker. One is decided when each member has cast its
// ballot or is lost. There is one decider, and the job does not outlive it, so a failure at any
// moment leaves all survivors with the same verdict.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ops/names.h"
#include "proto/v1/faults.pb.h"

namespace mpid::daemon {

class Agreements {
 public:
  explicit Agreements(std::function<void(const v1::Verdict&)> announce)
      : announce_(std::move(announce)) {}

  void Count(const v1::Ballot& ballot);
  void Lose(const std::vector<ops::ProcessId>& processes);

 private:
  struct Agreement {
    std::vector<ops::ProcessId> members;
    std::set<ops::ProcessId> awaited;
    // A rank may hear of a loss before this worker does, and the verdict must not lack it.
    std::set<ops::ProcessId> rumoured_lost;
    std::map<ops::ProcessId, std::vector<ops::ProcessId>> acknowledged_by;
    std::array<uint32_t, 2> flags{UINT32_MAX, UINT32_MAX};
  };

  // Announces the verdict, if there can be one.
  bool TryDecide(const std::string& topic, const Agreement& agreement) const;

  std::function<void(const v1::Verdict&)> announce_;
  std::set<ops::ProcessId> lost_;
  std::map<std::string, Agreement> open_;
};

}  // namespace mpid::daemon
