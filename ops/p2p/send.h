// The sender's side of a message.
#pragma once

#include <cstdint>

#include "ops/endpoint/actor.h"
#include "ops/p2p/credit.h"
#include "ops/protocol.h"

namespace mpid::ops {

inline bool IsEager(const Actor& actor, const Link& link, const Buffer& data, Sender sender) {
  return actor.ProtocolFor({data.bytes, link.distance, !data.layout, data.space == Space::kSegment,
                            sender}) == Protocol::kEager;
}

// Sends the whole message now, if it is eager, there is credit and memory for it, and the data is
// within reach of `memory`, which is the Actor or a RankMemory.
template <typename Memory>
bool TrySendEager(Actor& actor, Memory&& memory, Link& link, const MatchKey& key,
                  const Buffer& data, Sender sender, uint64_t skip = 0) {
  const uint64_t bytes = data.bytes;
  if (!IsEager(actor, link, data, sender) || !HasEagerCredit(actor.endpoint(), link, bytes) ||
      (!link.HasRoom(sizeof(EagerRecord) + bytes) && shm::Segment::Current().IsTight()))
      [[unlikely]] {
    return false;
  }
  auto& record = actor.Compose<EagerRecord>(link, bytes);
  if (!memory.Read(data, skip, {PayloadRoom(record), bytes})) return false;
  // Last, since the receiver polls this line and would take it back between two stores.
  record.set_key(key);
  link.credit -= EagerCost(bytes);
  actor.Send(link, record, bytes);
  return true;
}

// Begins a rendezvous. The data moves when it has been matched.
void SendRts(Actor& actor, Link& link, Operation& send, Sender sender);
// One or the other. `data`, if given, is a copy of the send's bytes that is easier to reach.
// `catch_up` handles what has arrived, and says whether the send is still to be made.
void StartSend(Actor& actor, Operation& send, const Buffer* data,
               bool (*catch_up)(Actor&, Operation&));
// `once_closed` is as in CancelRecord.
void CancelSend(Actor& actor, Operation& send, bool once_closed = false);

void OnCts(Actor& actor, Link& link, const CtsRecord& record);
void OnFin(Actor& actor, const FinRecord& record);

// Sends the fragments that the link has room for.
void FillPipeline(Actor& actor, Link& link);
// The rank has read the next bytes of a pipeline for the worker.
void OnLoaded(Actor& actor, RankTask& task);

}  // namespace mpid::ops
