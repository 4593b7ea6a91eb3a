// The receiver's side of a message, up to the match. transfer.h goes on from there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/endpoint/actor.h"
#include "ops/p2p/credit.h"
#include "ops/p2p/deliver.h"

namespace mpid::ops {

void StartReceiveAmongUnexpected(Actor& actor, Operation& receive);
inline void StartReceive(Actor& actor, Operation& receive) {
  if (receive.message || !actor.endpoint().unexpected.empty()) {
    return StartReceiveAmongUnexpected(actor, receive);
  }
  actor.endpoint().posted.Add(receive);
}
// Or a probe.
void CancelReceive(Actor& actor, Operation& receive);
void StartProbe(Actor& actor, Operation& probe);
// Frees a message that is in no queue, and will never be received.
void Discard(Actor& actor, Message& message);
// Frees an unexpected RTS, and ends its send as cancelled.
void Withdraw(Actor& actor, Message& rts);

inline void NoteMatch(Operation& receive, const MatchKey& key, uint64_t message_bytes) {
  receive.phase = Phase::kMatched;
  receive.key.source = key.source;
  receive.key.tag = key.tag;
  receive.message_bytes = message_bytes;
  receive.bytes = message_bytes;
  receive.moved = 0;
}

inline void Match(Actor& actor, Operation& receive, const MatchKey& key, uint64_t message_bytes) {
  actor.Count(Work::kMatches);
  NoteMatch(receive, key, message_bytes);
  if (message_bytes > receive.buffer.bytes) [[unlikely]] {
    receive.bytes = receive.buffer.bytes;
    receive.fault = Fault::kTruncated;
  } else if (receive.parent && message_bytes < receive.buffer.bytes) {
    receive.fault = Fault::kShort;
  }
}

inline void MatchEager(Actor& actor, Operation& receive, Link& link, const MatchKey& key,
                       std::span<const std::byte> data) {
  Match(actor, receive, key, data.size());
  if (Deliver(actor, receive, 0, data.first(receive.bytes))) actor.Complete(receive);
  RefundEager(actor, link, data.size());
}

void OnEagerOutOfTurn(Actor& actor, Link& link, const EagerRecord& record);
inline void OnEager(Actor& actor, Link& link, const EagerRecord& record) {
  Operation* receive = actor.endpoint().posted.TakeIfEarliest(record.key());
  if (receive == nullptr) return OnEagerOutOfTurn(actor, link, record);
  MatchEager(actor, *receive, link, record.key(), Payload(record));
}

void OnRts(Actor& actor, Link& link, const RtsRecord& record);
void OnCancel(Actor& actor, Link& link, const CancelRecord& record);

}  // namespace mpid::ops
