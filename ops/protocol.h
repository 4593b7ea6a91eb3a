// How the data of a message moves, and the one function that chooses it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/profile.h"
#include "tuning/tuning.h"

namespace mpid::ops {

enum class Protocol : uint8_t {
  kEager,       // With its header, before there has to be a receive.
  kInPlace,     // One side sees the other's buffer, and makes a plain copy.
  kPipeline,    // The sender copies fragments into its queue, and the receiver copies them out.
  kCma,         // The receiver copies with process_vm_readv.
  kSharedCma,   // The same, while the sender may take a share with process_vm_writev.
  kRendezvous,  // One of those four, once the message has a receive.
};

inline constexpr std::array<std::string_view, 5> kProtocolNames = {"eager", "in_place", "pipeline",
                                                                   "cma", "shared_cma"};

// What a sender does until its send is complete.
enum class Sender : uint8_t {
  kWaits,
  kGoesOn,
  kSynchronous,  // It may not be complete before it has a receive.
  kCollective,   // It is a rank, and runs a schedule.
};

struct SendFacts {
  uint64_t bytes = 0;
  Distance distance{};
  bool contiguous = true;
  bool in_segment = false;
  Sender sender{};
  bool in_series = false;  // More messages follow to the same receiver.
  // It has too many receivers to keep a pipeline to each full, or the segment is tight.
  bool spares_memory = false;
};

struct ReceiveFacts {
  enum class SenderIs : uint8_t { kInMpi, kAsleepInMpi, kAway };

  bool by_rank = true;  // Otherwise the worker stands in, and keeps to short slices of work.
  bool contiguous = true;
  bool in_segment = false;
  bool reduces = false;
  bool in_collective = false;
  bool in_exchange = false;  // A message to the sender is under way too.
  bool has_cma = true;
  SenderIs sender{};
  Protocol quicker = Protocol::kCma;  // Or the pipeline, as this rank has timed them.
};

// The sender asks first, without `receive`. After kRendezvous, the receiver asks again.
// `forced` is taken wherever it is possible.
[[gnu::always_inline]] constexpr Protocol ChooseProtocol(const Profile& profile,
                                                         const std::optional<Protocol>& forced,
                                                         const SendFacts& send,
                                                         const ReceiveFacts* receive = nullptr) {
  using enum Protocol;
  using enum ReceiveFacts::SenderIs;
  const bool is_remote = send.distance == Distance::kNetwork;

  if (receive == nullptr) {
    if (send.sender == Sender::kSynchronous) return kRendezvous;
    if (send.bytes <= tuning::kCheapCopy) [[likely]] {
      return kEager;
    }
    // Only its sender can pack scattered data, and the receiver should not wait for it to return.
    if (is_remote || (!send.contiguous && send.sender == Sender::kGoesOn)) {
      return send.bytes <= tuning::kNetwork.eager ? kEager : kRendezvous;
    }
    if (forced == kEager && send.bytes < tuning::kMostBorrowedByLink) return kEager;
    // Programs rely on buffering, but a collective can save a copy if its receiver soon answers.
    const bool saves_copy =
        send.sender == Sender::kCollective && send.in_segment && !profile.shares_cores;
    return send.bytes <= tuning::kNode.eager && !saves_copy ? kEager : kRendezvous;
  }

  if (is_remote) return kPipeline;
  const bool is_plain = receive->contiguous && !receive->reduces;
  const bool sees_source =
      receive->by_rank && (send.in_segment || send.distance == Distance::kSelf);
  if (sees_source) return send.contiguous || is_plain ? kInPlace : kPipeline;
  // A sender that sees the receive's buffer needs no pipeline.
  const bool sees_target =
      receive->in_segment && !receive->reduces && (send.contiguous || receive->contiguous);
  const Protocol by_sender = sees_target ? kInPlace : kPipeline;
  if (!receive->by_rank || !send.contiguous || !receive->has_cma || forced == kPipeline)
    return by_sender;
  if (forced == kCma || forced == kSharedCma) return is_plain ? *forced : kCma;
  if (send.bytes <= tuning::kCheapCopy) return by_sender;

  // In an exchange the sender has a copy of its own to make. For a short one it would come too
  // late, all the more if it must wait for a core.
  const uint64_t largest_alone =
      profile.oversubscribed ? tuning::kLargestShare : tuning::kNode.eager;
  const Protocol cma =
      is_plain && !receive->in_exchange && send.bytes > largest_alone ? kSharedCma : kCma;
  if (receive->sender == kAway) return cma;
  if (sees_target) return kInPlace;
  if (send.spares_memory || (receive->sender == kAsleepInMpi && !profile.oversubscribed))
    return cma;
  // A pipeline takes a further turn of each rank. A series of messages shares that, but in a
  // collective other ranks wait for the same sender meanwhile, which timing does not show.
  if (profile.oversubscribed && receive->in_collective && !send.in_series) return cma;
  return receive->quicker == kPipeline ? kPipeline : cma;
}

}  // namespace mpid::ops
