// Every switch-over point between the collectives' algorithms. All ranks use the same table, and
// compare it only with values that they share.
#pragma once

#include <algorithm>
#include <cstdint>

namespace mpid::ops::coll {

// The points that depend on where a team's members run.
struct Limits {
  // A tree has up to 2^tree_bits subtrees at each level.
  int tree_bits;
  // Whether small collectives go up and down a tree, instead of exchanging in log2(size) rounds.
  bool prefers_tree;
  // Up to this size, each member may exchange messages with every other one.
  int direct_members;
  // From this many bytes, several ranks of a node fetch what they all need instead of being sent
  // copies.
  uint64_t fetched_bytes;
  // From this many bytes, a broadcast goes in pieces.
  uint64_t split_bcast_bytes;
  // From this many bytes, each member reduces one part of the vector.
  uint64_t split_reduce_bytes;
  // The same, if it is more, for each of the first `Tuning::split_members`.
  uint64_t split_member_bytes;
  // From parts of this size, they are summed on their way round a ring.
  uint64_t ring_reduce_bytes;
  // From blocks of this size, an allgather is direct, or a ring between nodes.
  uint64_t large_allgather_bytes;
  // From this many bytes, data that several ranks of a node need is copied into the segment once,
  // for them to read from there. Below it a send is buffered anyway.
  uint64_t share_least_bytes;
  // From this many bytes, a scan passes down a chain, if the team is within `direct_members`.
  uint64_t chain_scan_bytes;
  // Up to this size, the senders of a direct gather go on without waiting for the root.
  int buffered_gather_members;
  // From this many ranks, small all-to-all blocks go through the nodes' leaders.
  int leader_alltoall_ranks;
};

struct Tuning {
  // From how many bytes a team of more than two splits a reduction.
  uint64_t SplitReduceBytes(const Limits& limits, int members) const {
    const auto counted = static_cast<uint64_t>(std::min(members, split_members));
    return std::max(limits.split_reduce_bytes, counted * limits.split_member_bytes);
  }

  // How many of `count` items, `bytes` in all, go into each of the fewest even pieces of up to
  // `limit` bytes.
  uint64_t CountInPiece(uint64_t count, uint64_t bytes, uint64_t limit) const {
    if (bytes <= limit) return count;
    return (count - 1) / std::min(most_pieces, (bytes - 1) / limit + 1) + 1;
  }

  Limits node{.tree_bits = 3,
              .prefers_tree = false,
              .direct_members = 64,
              .fetched_bytes = (4 << 10) + 1,
              .split_bcast_bytes = 32 << 10,
              .split_reduce_bytes = 16 << 10,
              .split_member_bytes = 0,
              .ring_reduce_bytes = UINT64_MAX,
              .large_allgather_bytes = 4 << 10,
              .share_least_bytes = (4 << 10) + 1,
              .chain_scan_bytes = 16 << 10,
              .buffered_gather_members = 0,
              .leader_alltoall_ranks = INT32_MAX};
  // With more ranks than cores, each round costs a context switch of every rank.
  Limits crowded_node{.tree_bits = 6,
                      .prefers_tree = true,
                      .direct_members = 64,
                      .fetched_bytes = 8 << 10,
                      .split_bcast_bytes = 32 << 10,
                      .split_reduce_bytes = 128 << 10,
                      .split_member_bytes = 64 << 10,
                      .ring_reduce_bytes = 8 << 10,
                      .large_allgather_bytes = 16 << 10,
                      .share_least_bytes = (16 << 10) + 1,
                      .chain_scan_bytes = 0,
                      .buffered_gather_members = 8,
                      .leader_alltoall_ranks = 12};
  Limits network{.tree_bits = 2,
                 .prefers_tree = false,
                 .direct_members = 8,
                 .fetched_bytes = UINT64_MAX,
                 .split_bcast_bytes = 128 << 10,
                 .split_reduce_bytes = 128 << 10,
                 .split_member_bytes = 0,
                 .ring_reduce_bytes = UINT64_MAX,
                 .large_allgather_bytes = 128 << 10,
                 .share_least_bytes = UINT64_MAX,
                 .chain_scan_bytes = UINT64_MAX,
                 .buffered_gather_members = 0,
                 .leader_alltoall_ranks = 4};

  // The longest ring. Above it Bruck's allgather moves as many bytes in fewer steps.
  int ring_members = 64;
  // Beyond so many, a tree's root would sum alone for too long if there are many cores.
  int split_members = 16;
  // Two ranks of a node split a sum only from this many bytes, because that saves them no copy.
  uint64_t split_pair_bytes = 128 << 10;
  // From blocks of this size, a gather or scatter goes straight between the root and each rank.
  uint64_t direct_gather_bytes = 4 << 10;

  // All-to-all blocks up to this size are sent together, among at least so many ranks.
  uint64_t small_alltoall_bytes = 256;
  int bruck_alltoall_ranks = 17;
  // The most that a node's leader holds when all of its node's blocks go through it.
  uint64_t leader_alltoall_bytes = 1 << 20;
  int leader_alltoall_nodes = 64;
  // The peers, and in place the bytes, that a direct all-to-all has in flight.
  int alltoall_window = 32;
  uint64_t alltoall_window_bytes = 4 << 20;
  // For so many readers of one buffer, a copy in the segment costs less than their system calls.
  // For a whole piece it takes fewer, because they read it while the next is made.
  int shared_readers = 4;
  int shared_piece_readers = 2;
  // The most that a rank copies into the segment for its node to read.
  uint64_t share_most_bytes = 16 << 20;

  // Long messages go in pieces and long vectors in slabs, which bounds scratch memory. They grow
  // beyond these sizes where there would be more than `most_pieces`, which bounds the steps.
  uint64_t piece_bytes = 256 << 10;
  uint64_t ring_piece_bytes = 768 << 10;
  uint64_t slab_bytes = 2 << 20;
  uint64_t most_pieces = 256;
  uint64_t pieces_in_flight = 8;
  // A shorter broadcast has so many pieces too, if each has this much for every further reader.
  uint64_t least_pieces = 4;
  uint64_t piece_bytes_for_reader = 32 << 10;
};

inline constexpr Tuning kTuning;
}  // namespace mpid::ops::coll
