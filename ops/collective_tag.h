// What the tag of a collective's messages says.
#pragma once

#include <cstdint>

#include "ops/names.h"

namespace mpid::ops::coll {

// The values are part of message tags, so they are the same in every build that can connect.
enum class Kind : uint8_t {
  kBarrier,
  kBcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAlltoallw,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kReduceScatterBlock,
  kScan,
  kExscan,
  kNeighborAllgather,
  kNeighborAllgatherv,
  kNeighborAlltoall,
  kNeighborAlltoallv,
  kNeighborAlltoallw,
  // The barriers inside other calls. None of them releases another.
  kNewCommunicator,
  kCommIdup,
  kCommDisconnect,
  kFileOpen,
  kWinFence,
  kWinFree,
  kFinalize,
};

// The program's three ways to call a collective, and the library's two. None matches another.
enum class Form : uint8_t { kBlocking, kInternal, kNonblocking, kPersistent, kInternalNonblocking };

constexpr bool IsBlocking(Form form) { return form <= Form::kInternal; }

// The tag of a collective's messages. From the top: the low 32 bits of its place among the
// communicator's collectives, the low 23 bits of its root's number, its form and its kind.
//
// A rank is in one blocking collective of a communicator at a time, so the order of messages
// between two ranks keeps those apart, and their place is only a remark. As with MPICH and Open
// MPI, a rank can therefore skip a call in which it neither sends nor receives.
constexpr int64_t CollectiveTag(Kind kind, int root, uint32_t sequence, Form form) {
  return (IsBlocking(form) ? kTagHasRemark : 0) | int64_t{sequence} << 31 |
         (int64_t{root} & 0x7fffff) << 8 | static_cast<int64_t>(form) << 5 |
         static_cast<int64_t>(kind);
}

struct TagParts {
  Kind kind;
  int root;
  uint32_t sequence;
  Form form;
};

constexpr TagParts PartsOf(int64_t tag) {
  return {static_cast<Kind>(tag & 31), static_cast<int>(tag >> 8 & 0x7fffff),
          static_cast<uint32_t>(tag >> 31), static_cast<Form>(tag >> 5 & 7)};
}

}  // namespace mpid::ops::coll
