// Moves the data of a rendezvous that has been matched, by the protocol that ops/protocol.h
// chooses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/endpoint/actor.h"

namespace mpid::ops {

// Ends the send that an RTS named.
void SendFin(Actor& actor, Link& link, uint64_t send, bool cancelled = false);

// `start` is what came with the RTS.
void StartTransfer(Actor& actor, Operation& receive, std::span<const std::byte> start = {});

void OnData(Actor& actor, const DataRecord& record);
void OnShare(Actor& actor, Link& link, const ShareRecord& record);
void OnCopied(Actor& actor, const CopiedRecord& record);

// `bytes` more are in the receive's buffer.
void OnDelivered(Actor& actor, Operation& receive, uint64_t bytes);

}  // namespace mpid::ops
