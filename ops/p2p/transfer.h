// Moves the data of a matched envelope. The receiver picks the path:
//
// - It reads the sender's buffer in place if it can see that, as in the segment.
// - It copies directly with process_vm_readv. The sender, if it is in MPI, takes a share of the
//   work with process_vm_writev.
// - It has the sender stream the data through the link. That always works, and is the only path
//   for the worker, between nodes, and from a buffer with holes. A sender that can see the
//   receive's buffer, as in the segment, then writes the data there instead.
#pragma once

#include <cstdint>

#include "ops/endpoint/actor.h"

namespace mpid::ops {

// Ends the send that an envelope named.
void SendDone(Actor& actor, Link& link, uint64_t send, bool cancelled = false);

void StartTransfer(Actor& actor, Operation& receive);

void OnData(Actor& actor, const DataRecord& record);
void OnShare(Actor& actor, Link& link, const ShareRecord& record);
void OnCopied(Actor& actor, const CopiedRecord& record);

// `bytes` more are in the receive's buffer.
void OnDelivered(Actor& actor, Operation& receive, uint64_t bytes);

}  // namespace mpid::ops
