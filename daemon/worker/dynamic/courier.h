// Carries commissions, their answers and the events of worlds between a job's workers. All go by
// way of the first worker, even to the sender itself, so none arrives within the call that sent it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

using OnAnswer = std::function<void(const v1::DynamicAnswer&)>;

v1::DynamicAnswer Refusal(const std::string& why);

class Courier {
 public:
  Courier(uint32_t node, std::function<void(const v1::Report&)> report)
      : node_(node), report_(std::move(report)) {}

  void Ask(uint32_t node, v1::Commission commission, OnAnswer on_answer);
  // What sends the answer to a commission that has arrived.
  OnAnswer ReplyTo(const v1::Commission& commission);
  void Deliver(const v1::DynamicAnswer& answer);
  // Refuses, in its name, what the node has been asked and is asked from now on.
  void Lose(uint32_t node);

  // To one node, or to all.
  void Tell(std::optional<uint32_t> node, uint32_t world, v1::WorldEvent event);
  // Up the tree, as any other report.
  void Report(const v1::Report& report) const { report_(report); }

 private:
  struct Pending {
    uint32_t node;
    OnAnswer on_answer;
  };

  void Send(std::optional<uint32_t> node, v1::DynamicOrder order) const;

  const uint32_t node_;
  const std::function<void(const v1::Report&)> report_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Pending> pending_;
  std::set<uint32_t> lost_;
};

}  // namespace mpid::daemon
