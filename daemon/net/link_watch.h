// Looks after the links to the job's other nodes. It notices one that has gone silent, which UCX
// would take a quarter of an hour to, and carries word of lost ranks behind their last records.
//
// A link that has sent data since it was last asked is asked to answer, and whatever arrives counts
// as the answer. An idle one is left alone: nobody waits for it. These signals are batches too
// short to hold a record.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "daemon/net/lanes.h"
#include "daemon/net/transport.h"
#include "ops/endpoint/node.h"

namespace mpid::daemon {

// For whoever may use the transport.
class LinkWatch {
 public:
  struct Events {
    std::function<void(uint64_t node, const std::string& cause)> on_link_lost;
    std::function<void(ops::ProcessId rank)> on_rank_lost;
    std::function<void()> on_all_answered;
  };

  LinkWatch(const ops::Node& node, Events events);

  // False if the batch is to be dropped.
  bool NoteSending(uint32_t node) {
    links_[node].unconfirmed = true;
    return !links_[node].severed;
  }
  bool IsSevered(uint32_t node) const { return links_[node].severed; }
  // False if it holds no records to deliver. A block counts as an empty batch. Throws
  // std::runtime_error for a signal that is malformed.
  bool NoteArrival(LaneId from, std::span<const std::byte> batch);

  // Nothing more passes to or from the node.
  void Sever(uint32_t node);
  // A link is lost if it stays silent for `patience` of these calls.
  void Beat(int patience);
  // Asks all other nodes. `on_all_answered` comes once, when each has answered or is severed.
  void CallRoll();
  // Tells all other nodes.
  void AnnounceLoss(ops::ProcessId rank);

  // Signals are queued until this is called.
  bool has_signals() const { return !outgoing_.empty(); }
  // An answer names the lane that has asked. Other signals go the way that records do.
  void SendSignals(
      const std::function<void(uint32_t node, std::optional<uint32_t> lane, Batch&)>& send);

 private:
  struct Signal {
    enum class Kind : uint32_t { kQuestion, kAnswer, kRankLost };

    Kind kind{};
    ops::ProcessId rank;
  };
  struct Link {
    bool unconfirmed = false;
    bool severed = false;
    bool on_roll = false;
    int beats_unanswered = 0;  // 0 if nothing has been asked.
  };

  void Ask(uint32_t node);
  void TakeOffRoll(Link& link);

  const ops::Node& node_;
  Events events_;
  std::vector<Link> links_;
  uint32_t left_on_roll_ = 0;
  std::vector<std::tuple<uint32_t, std::optional<uint32_t>, Signal>> outgoing_;
};

}  // namespace mpid::daemon
