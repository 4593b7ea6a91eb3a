// The receiver's side of a message, up to the match. transfer.h goes on from there.
#pragma once

#include "ops/endpoint/actor.h"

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

void OnEager(Actor& actor, Link& link, const EagerRecord& record);
void OnEnvelope(Actor& actor, Link& link, const EnvelopeRecord& record);
void OnCancel(Actor& actor, Link& link, const CancelRecord& record);

}  // namespace mpid::ops
