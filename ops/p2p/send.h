// The sender's side of a message.
#pragma once

#include <cstdint>

#include "ops/endpoint/actor.h"
#include "ops/p2p/credit.h"

namespace mpid::ops {

// Sends a record whose payload is in place.
inline void SendEager(Actor& actor, Link& link, EagerRecord& record, const MatchKey& key,
                      uint64_t bytes) {
  // Last, since the receiver polls this line and would take it back between two stores.
  record.set_key(key);
  link.credit -= EagerCost(bytes);
  actor.Send(link, record, bytes);
}

// Sends the whole message now, if there is credit and the data is within reach.
inline bool TrySendWhole(Actor& actor, Link& link, const MatchKey& key, const Buffer& buffer,
                         uint64_t skip = 0) {
  const uint64_t bytes = buffer.bytes;
  if (!HasEagerCredit(actor.endpoint(), link, bytes)) return false;
  auto& record = actor.Compose<EagerRecord>(link, bytes);
  if (!actor.Read(buffer, skip, {PayloadRoom(record), bytes})) return false;
  SendEager(actor, link, record, key, bytes);
  return true;
}

// What a sender does until its send is complete.
enum class Sender : uint8_t { kWaits, kGoesOn };

// As TrySendWhole, if the message is small.
inline bool TrySendEager(Actor& actor, Link& link, const MatchKey& key, const Buffer& buffer,
                         Sender sender) {
  const bool is_small =
      buffer.bytes <= link.limits().eager ||
      (sender == Sender::kGoesOn && buffer.layout && buffer.bytes <= kEagerScattered &&
       link.borrowed < kMostBorrowedForScattered);
  return is_small && TrySendWhole(actor, link, key, buffer);
}

// Whether a small message can go with no loan and no new memory.
inline bool IsReadyForEager(const Link& link, uint64_t bytes) {
  return link.credit >= EagerCost(bytes) && link.channel &&
         link.channel->queue.HasRoom(sizeof(EagerRecord) + bytes);
}

// Sends the envelope of a message that is not eager. The data moves when it has been matched.
void OfferSend(Actor& actor, Link& link, Operation& send);
// `once_closed` is as in CancelRecord.
void CancelSend(Actor& actor, Operation& send, bool once_closed = false);

void OnPull(Actor& actor, Link& link, const PullRecord& record);
void OnDone(Actor& actor, const DoneRecord& record);

// Streams what the link's window has room for.
void Stream(Actor& actor, Link& link);
// The rank has read the next bytes of a stream for the worker.
void OnLoaded(Actor& actor, Chore& chore);

}  // namespace mpid::ops
