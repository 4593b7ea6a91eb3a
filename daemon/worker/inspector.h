// The part of a worker that looks into its job: for mpictl, for the hang watch, and for ranks that
// ask after each other.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "daemon/worker/examination.h"
#include "daemon/worker/hang_watch.h"
#include "daemon/worker/inquiries.h"
#include "proto/attach.h"

namespace mpid::daemon {

class Inspector final : public RankObserver {
 public:
  explicit Inspector(Scene scene);

  void Answer(const v1::Inquiry& inquiry, std::function<void(const v1::Testimony&)> reply);
  void Obey(const v1::Order& order) { inquiries_.Obey(order); }
  // Returns false if `report` is not for this.
  bool Hear(const v1::Report& report);
  void OnNodeLost(uint32_t node);
  void StopWatching();
  void AddStatus(v1::NodeStatus& status) const;

  void OnRankStill() override;
  void Reach(ops::ProcessId asker, const proto::Reach& reach) override;

 private:
  void CheckForStall();
  void AnswerReach(ops::ProcessId asker, const proto::ReachReply& reply) const;

  const Scene scene_;
  Inquiries inquiries_;
  bool watching_;
  std::optional<HangWatch> watch_;  // On the first node.
  Subscription stall_check_;
};

}  // namespace mpid::daemon
