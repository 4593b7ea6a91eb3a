// The part of a worker that looks into its job: for mpictl, for the hang watch, and for ranks that
// ask after each other.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "daemon/inspect/examination.h"
#include "daemon/inspect/hang_watch.h"
#include "daemon/inspect/queries.h"
#include "proto/attach.h"

namespace mpid::daemon {

class Inspector final : public RankObserver {
 public:
  explicit Inspector(Scene scene);

  void Answer(const v1::JobQuery& query, std::function<void(const v1::JobReply&)> send);
  void GatherStatus(Queries::OnStatus on_status) { queries_.GatherStatus(std::move(on_status)); }
  void Obey(const v1::Order& order) { queries_.Obey(order); }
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
  Queries queries_;
  bool watching_;
  std::optional<HangWatch> watch_;  // On the first node.
  os::Subscription stall_check_;
};

}  // namespace mpid::daemon
