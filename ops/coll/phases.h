// The algorithms on one team, from which the collectives are put together. Each is defined in the
// file of its collective. A root here is a member of the team.
//
// A phase expects its input to be ready and its output to be free. It may leave any of its steps in
// flight, so the caller waits before it touches their buffers.
#pragma once

#include <cstdint>

#include "ops/coll/builder.h"
#include "ops/coll/combiner.h"
#include "ops/coll/row.h"
#include "ops/coll/tree.h"

namespace mpid::ops::coll {

// What to send so many members: the buffer, or a copy in the segment for them all to fetch.
Buffer HandOut(Builder& builder, const Team& team, const Buffer& buffer, int readers);

void BcastIn(Builder& builder, const Team& team, int root, const Buffer& buffer);
// To the whole local group, in two levels. `root` is a rank.
void BcastLocally(Builder& builder, int root, const Buffer& buffer);

// Each member's row holds the blocks of its branch. Its own block comes from, or goes to, `own`.
void GatherIn(Builder& builder, const Team& team, const Tree& tree, const Buffer& own,
              const Row& row);
void ScatterIn(Builder& builder, const Team& team, const Tree& tree, const Row& row,
               const Buffer& own);
// The scratch row in which a rank other than the root passes on equal blocks of `bytes`, by
// position, in a gather or scatter in two levels.
Row RelayRow(Builder& builder, const Levels& levels, uint64_t bytes);
// Whether `blocks` equal blocks of `bytes` go between the root and each rank, not along a tree.
inline bool GathersDirectly(const Builder& builder, int blocks, uint64_t bytes) {
  const CommLayout& comm_layout = builder.comm_layout();
  // One group of an intercommunicator does not know where the other runs.
  const Limits& limits =
      comm_layout.inter() ? comm_layout.network_limits() : *comm_layout.Everyone().limits;
  return blocks <= limits.direct_members || bytes >= builder.tuning().cheap_copy_bytes;
}
// On an intercommunicator: the two sides of a gather of equal blocks. `root` is a remote peer.
void GatherToRemote(Builder& builder, const Buffer& own, int root);
void GatherFromRemote(Builder& builder, const Blocks& all);

// The member `complete`, if any, has the whole row already, and its memory is only read.
void AllgatherIn(Builder& builder, const Team& team, const Buffer& own, const Row& row,
                 int complete = -1);

// The rest take vectors in working form, and `input` may be `result`.

// Whether each member should reduce one part of the vector.
bool SplitsReduction(const Combiner& combiner, const Team& team, uint64_t count);
// Whether the operation may be applied inside each node first.
inline bool ReducesByNode(const Combiner& combiner) {
  const CommLayout& comm_layout = combiner.builder().comm_layout();
  return !comm_layout.one_node() && (comm_layout.consecutive() || combiner.commutative());
}

// Scratch for the blocks of a member's branch.
inline Row BranchRow(Combiner& combiner, const Tree& tree, const Cuts& cuts) {
  const Tree::Branch branch = tree.own();
  return {combiner.Scratch(cuts.Count(branch.first, branch.end)).From(-cuts.Start(branch.first)),
          cuts};
}

void ReduceByTree(Combiner& combiner, const Team& team, int root, const Items& input,
                  const Items& result, uint64_t count);
void ReduceIn(Combiner& combiner, const Team& team, int root, const Items& input,
              const Items& result, uint64_t count);
// Returns where the node's leader finds the result, and waits for it.
Items ReduceOnNode(Combiner& combiner, const Levels& levels, const Items& input, uint64_t count);
// From the whole local group. `root` is a rank.
void ReduceLocally(Combiner& combiner, int root, const Items& input, const Items& result,
                   uint64_t count);
// On an intercommunicator: rank 0 gets the reduction of the remote group's vectors in `result`.
void ReduceAcross(Combiner& combiner, const Items& input, const Items& result, uint64_t count);

// `result` gets this member's block. It is that block of `input`, or apart from all of them.
void ReduceScatterIn(Combiner& combiner, const Team& team, const Row& input, const Items& result);

}  // namespace mpid::ops::coll
