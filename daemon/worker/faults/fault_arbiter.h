// Decides, in the first worker, who is lost and whether the job goes on without them.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "daemon/worker/faults/agreements.h"
#include "daemon/worker/tree/coordinator.h"
#include "os/event_loop.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class FaultArbiter {
 public:
  struct Powers {
    std::function<void(const v1::Report&)> report;
    std::function<void(const v1::Order&)> give_order;
  };

  FaultArbiter(os::EventLoop& loop, const v1::JobSpec& spec, Coordinator& coordinator,
               Powers powers);

  void Hear(const v1::FaultReport& report);
  // At the job's end: it has failed after all, if no rank has survived.
  void Amend(v1::Outcome& outcome) const;

 private:
  void OnRankLoss(const v1::RankLoss& loss);
  void OnBrokenLink(const v1::BrokenLink& link);
  void LoseNode(uint32_t node, const std::string& detail);
  void Announce(int exit_status, const std::string& cause);
  void Order(const v1::FaultOrder& order) const;
  std::string NameOf(uint32_t node) const;

  os::EventLoop& loop_;
  const v1::JobSpec& spec_;
  Coordinator& coordinator_;
  Powers powers_;
  Agreements agreements_;
  std::list<os::Subscription> complaints_;
  std::optional<int> status_of_first_loss_;
  bool has_survivor_ = false;
};

}  // namespace mpid::daemon
