// Receives and probes, with the matched forms of both.
#pragma once

#include <cstdint>

#include "clientlib/comm/comm.h"
#include "clientlib/core/views.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/p2p/wildcard.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

void Receive(void* buffer, int64_t count, const Datatype& type, int source, int tag, Comm& comm,
             Status& status);
RefPtr<Request> StartReceive(void* buffer, int64_t count, const Datatype& type, int source, int tag,
                             Comm& comm, WhenSuspended when = WhenSuspended::kStayPosted);
RefPtr<Request> InitReceive(void* buffer, int64_t count, const Datatype& type, int source, int tag,
                            Comm& comm);

// Whether there is a message. With `matched`, the message is taken from matching and put there.
bool Probe(bool waits, RefPtr<Message>* matched, int source, int tag, Comm& comm, Status& status);

// For finalizing: receives nothing of each message that a matched probe has taken, which lets its
// send end.
void DropMatchedMessages();
RefPtr<Request> StartMatchedReceive(void* buffer, int64_t count, const Datatype& type,
                                    HandleVariable<Message> message);
void MatchedReceive(void* buffer, int64_t count, const Datatype& type,
                    HandleVariable<Message> message, Status& status);

}  // namespace mpid::lib
