// Checks every offset, length and handle in a record from the network, against what this endpoint
// has asked for. The gateway has checked only the record's kind, its size and its two processes.
#pragma once

#include "ops/endpoint/actor.h"

namespace mpid::ops {

// Throws std::runtime_error if the record is malformed. False if it is to be dropped, because the
// loss of its sender has ended what it was for.
bool CheckRecordFromNetwork(const Actor& actor, Link& link, const shm::Record& record);

}  // namespace mpid::ops
