// The collectives. Each appends this rank's steps to a builder, and is defined with its algorithms
// in the file of its name. They depend on nothing but their arguments.
//
// A root is a peer of the communicator layout. On an intercommunicator it is this rank, or one of
// the remote group; the other ranks of the root's group take no part. Arguments that the standard
// calls insignificant at a rank are not read there. To work in place, pass the same memory for what
// is sent and for where it belongs in the result.
#pragma once

#include <cstdint>
#include <span>

#include "ops/coll/builder.h"
#include "ops/coll/items.h"
#include "ops/coll/operation.h"

namespace mpid::ops::coll {

void Barrier(Builder& builder);
void Bcast(Builder& builder, const Buffer& buffer, int root);

// The v forms are for blocks whose sizes only the root knows.
void Gather(Builder& builder, const Buffer& own, const Blocks& all, int root);
void Gatherv(Builder& builder, const Buffer& own, const Blocks& all, int root);
void Scatter(Builder& builder, const Blocks& all, const Buffer& own, int root);
void Scatterv(Builder& builder, const Blocks& all, const Buffer& own, int root);

// These serve the v and w forms too.
void Allgather(Builder& builder, const Buffer& own, const Blocks& all);
void Alltoall(Builder& builder, const Blocks& sent, const Blocks& received);
void AlltoallInPlace(Builder& builder, const Blocks& blocks);

// `input` and `output` always describe the datatype, even where they have no memory.
void Reduce(Builder& builder, const Operation& operation, const Items& input, const Items& output,
            uint64_t count, int root);
void Allreduce(Builder& builder, const Operation& operation, const Items& input,
               const Items& output, uint64_t count);
void ReduceScatter(Builder& builder, const Operation& operation, const Items& input,
                   const Items& output, IntArray counts);
void ReduceScatterBlock(Builder& builder, const Operation& operation, const Items& input,
                        const Items& output, uint64_t count);
// Not for intercommunicators.
void Scan(Builder& builder, const Operation& operation, const Items& input, const Items& output,
          uint64_t count);
void Exscan(Builder& builder, const Operation& operation, const Items& input, const Items& output,
            uint64_t count);

// A leader's part between the nodes, for ranks that do the rest in shared memory. The elements have
// no holes.
void BarrierAmongLeaders(Builder& builder);
void AllreduceAmongLeaders(Builder& builder, Reduction reduction, const Items& input,
                           const Items& output, uint64_t count);

// From this size, each member of a team reduces one part of a vector.
uint64_t SplitReductionBytes(const Tuning& tuning, const Team& team);

// Ranks in the order of their blocks. A negative one is no process.
struct Neighbors {
  std::span<const int> sources;
  std::span<const int> destinations;
  // Both lists hold the lower and then the upper neighbour in each dimension.
  bool cartesian = false;
};
void NeighborAllgather(Builder& builder, const Neighbors& neighbors, const Buffer& own,
                       const Blocks& received);
void NeighborAlltoall(Builder& builder, const Neighbors& neighbors, const Blocks& sent,
                      const Blocks& received);

}  // namespace mpid::ops::coll
