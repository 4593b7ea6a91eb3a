// What the tag of a collective's messages says.
#pragma once

#include <cstdint>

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
};

// The tag of a collective's messages. From the top: the low 32 bits of its place among the
// communicator's collectives, the low 25 bits of its root's number, whether it is persistent, and
// its kind. A persistent one keeps its tag, so it must differ from what comes 2^32 calls later.
constexpr int64_t CollectiveTag(Kind kind, int root, uint32_t sequence, bool persistent) {
  return int64_t{sequence} << 31 | (int64_t{root} & 0x1ffffff) << 6 | (persistent ? 32 : 0) |
         static_cast<int64_t>(kind);
}

struct TagParts {
  Kind kind;
  int root;
  uint32_t sequence;
  bool persistent;
};

constexpr TagParts PartsOf(int64_t tag) {
  return {static_cast<Kind>(tag & 31), static_cast<int>(tag >> 6 & 0x1ffffff),
          static_cast<uint32_t>(tag >> 31), (tag & 32) != 0};
}

}  // namespace mpid::ops::coll
