#include "daemon/net/link_watch.h"

#include <cstring>
#include <stdexcept>
#include <utility>

#include "daemon/net/frame.h"
#include "ops/untrusted.h"

namespace mpid::daemon {

LinkWatch::LinkWatch(const ops::Node& node, Events events)
    : node_(node), events_(std::move(events)), links_(node.node_count) {
  links_[node.options.node].severed = true;
}

bool LinkWatch::NoteArrival(LaneId from, std::span<const std::byte> batch) {
  Link& link = links_.at(from.node);
  if (link.severed) return false;
  link.beats_unanswered = link.on_roll ? 1 : 0;
  if (batch.size() != sizeof(Signal)) return true;
  Signal signal;
  std::memcpy(&signal, batch.data(), sizeof signal);
  switch (signal.kind) {
    case Signal::Kind::kQuestion:
      outgoing_.emplace_back(from.node, from.lane, Signal{Signal::Kind::kAnswer});
      break;
    case Signal::Kind::kAnswer:
      link.beats_unanswered = 0;
      TakeOffRoll(link);
      break;
    case Signal::Kind::kRankLost:
      if (!MayBeAt(node_, signal.rank, from.node))
        ops::RefuseFrom(signal.rank, "word of a loss on another node");
      events_.on_rank_lost(signal.rank);
      break;
    default:
      throw std::runtime_error("another worker has sent a malformed signal");
  }
  return false;
}

void LinkWatch::Sever(uint32_t node) {
  links_.at(node).severed = true;
  TakeOffRoll(links_[node]);
}

void LinkWatch::Ask(uint32_t node) {
  links_[node].beats_unanswered = 1;
  outgoing_.emplace_back(node, std::nullopt, Signal{Signal::Kind::kQuestion});
}

void LinkWatch::CallRoll() {
  for (uint32_t node = 0; node < links_.size(); ++node) {
    if (links_[node].severed) continue;
    links_[node].on_roll = true;
    ++left_on_roll_;
    Ask(node);
  }
  if (left_on_roll_ == 0) events_.on_all_answered();
}

void LinkWatch::TakeOffRoll(Link& link) {
  if (std::exchange(link.on_roll, false) && --left_on_roll_ == 0) events_.on_all_answered();
}

void LinkWatch::Beat(int patience) {
  for (uint32_t node = 0; node < links_.size(); ++node) {
    Link& link = links_[node];
    if (link.severed) continue;
    if (link.beats_unanswered != 0) {
      if (++link.beats_unanswered == patience) events_.on_link_lost(node, "it does not answer");
    } else if (std::exchange(link.unconfirmed, false)) {
      Ask(node);
    }
  }
}

void LinkWatch::AnnounceLoss(ops::ProcessId rank) {
  for (uint32_t node = 0; node < links_.size(); ++node) {
    links_[node].unconfirmed = true;
    outgoing_.emplace_back(node, std::nullopt, Signal{Signal::Kind::kRankLost, rank});
  }
}

void LinkWatch::SendSignals(
    const std::function<void(uint32_t node, std::optional<uint32_t> lane, Batch&)>& send) {
  for (const auto& [node, lane, signal] : std::exchange(outgoing_, {})) {
    if (links_[node].severed) continue;
    const std::span<const std::byte> bytes = std::as_bytes(std::span(&signal, 1));
    Batch batch(bytes.begin(), bytes.end());
    send(node, lane, batch);
  }
}

}  // namespace mpid::daemon
