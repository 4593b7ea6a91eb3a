// Collectives on plain memory, for the library's own use. They check no arguments, and never match
// the program's. On an intercommunicator they mean what the standard says, and a root may be kRoot
// or kProcNull.
#pragma once

#include <cstdint>
#include <span>

#include "clientlib/comm/comm.h"
#include "ops/collective_tag.h"
#include "ops/reduce/reduction.h"

namespace mpid::lib {

// A barrier. `call` says which call it is part of.
void AwaitAllRanks(Comm& comm, ops::coll::Kind call = ops::coll::Kind::kBarrier);

void BcastBytes(void* data, uint64_t bytes, int root, Comm& comm);

// `all` has room for `bytes` from each peer.
void AllgatherBytes(const void* own, uint64_t bytes, void* all, Comm& comm);

// `bytes` go to each peer.
void AlltoallBytes(const void* sent, uint64_t bytes, void* received, Comm& comm);
// The blocks lie end to end, and the spans give each peer's bytes.
void AlltoallvBytes(const void* sent, std::span<const int64_t> sent_bytes, void* received,
                    std::span<const int64_t> received_bytes, Comm& comm);

// In place, so for intracommunicators only.
void AllreduceInts(std::span<int64_t> values, ops::ReduceOp op, Comm& comm);

}  // namespace mpid::lib
