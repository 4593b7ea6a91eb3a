// MPI_Bcast: first between the nodes' leaders, then inside each node. Small messages follow a tree.
// Large ones are scattered and allgathered between nodes, and pipelined through the segment inside.
#include <algorithm>
#include <bit>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

void BcastByTree(Builder& builder, const Team& team, const Tree& tree, const Buffer& buffer,
                 bool in_pieces = false) {
  if (!tree.is_root()) builder.Receive(team.Rank(tree.parent()), buffer);
  const Tree::Branch own = tree.own();
  if (own.end - own.first == 1) return;
  if (!tree.is_root()) builder.WaitForReceives();
  const Handout handout = HandOut(builder, team, buffer, own.end - own.first - 1, in_pieces);
  tree.ForEachChildDownward([&](Tree::Branch child) {
    builder.Send(team.Rank(child.head), handout.source, handout.handover);
  });
}

// In whole lines, since a copy between buffers that are aligned differently is slower.
uint64_t PieceOf(const Tuning& tuning, uint64_t bytes, int readers) {
  const uint64_t worthwhile = static_cast<uint64_t>(readers - 1) * tuning.piece_bytes_for_reader;
  const uint64_t wanted = std::bit_ceil(std::max(bytes / tuning.least_pieces, worthwhile));
  return std::max(std::min(wanted, tuning.piece_bytes),
                  shm::RoundUp(bytes / tuning.most_pieces, shm::kCacheLine));
}

// The root copies one piece into the segment while the others copy the one before out of it. They
// need no help for that, so the tree is as wide as any.
void BcastInPieces(Builder& builder, const Team& team, int root, const Buffer& flat) {
  const Tuning& tuning = builder.tuning();
  const Tree tree(team, root, tuning.crowded_node.tree_bits);
  const uint64_t piece = PieceOf(tuning, flat.bytes, team.size - 1);
  const Items bytes = Items::Of(flat, 1);
  const Builder::ScratchMark mark = builder.Mark();
  for (uint64_t done = 0, pieces = 0; done < flat.bytes; done += piece, ++pieces) {
    if (pieces != 0 && pieces % tuning.pieces_in_flight == 0) builder.Rewind(mark);
    BcastByTree(builder, team, tree,
                bytes.From(static_cast<int64_t>(done)).Take(std::min(piece, flat.bytes - done)),
                piece < flat.bytes);
  }
}

// No member sends much more than twice the message.
void BcastByScatter(Builder& builder, const Team& team, int root, const Buffer& flat) {
  const Row row{Items::Of(flat, 1), Cuts::Even(flat.bytes, team.size)};
  ScatterIn(builder, team, Tree(team, root), row, row[team.self]);
  builder.Wait();
  AllgatherIn(builder, team, row[team.self], row, root);
}

}  // namespace

Handout HandOut(Builder& builder, const Team& team, const Buffer& buffer, int readers,
                bool is_piece) {
  const Tuning& tuning = builder.tuning();
  if (!team.on_node || readers < 2 || buffer.bytes < team.limits->fetched_bytes) return {buffer};
  const int many = is_piece || buffer.bytes >= tuning.piece_bytes ? tuning.shared_piece_readers
                                                                  : tuning.shared_readers;
  const bool stages = buffer.layout || (readers >= many && buffer.space != Space::kSegment);
  return {stages && buffer.bytes <= tuning.share_most_bytes ? builder.Stage(buffer) : buffer,
          Handover::kFetched};
}

void BcastIn(Builder& builder, const Team& team, int root, const Buffer& buffer) {
  if (team.size <= 2 || buffer.bytes < team.limits->split_bcast_bytes) {
    BcastByTree(builder, team, Tree(team, root), buffer);
    return;
  }
  // The members' datatypes may differ, so only packed data can be cut at the same places.
  Buffer flat = buffer;
  if (buffer.layout)
    flat = team.self == root ? builder.Stage(buffer) : builder.Scratch(buffer.bytes);
  if (team.on_node) {
    BcastInPieces(builder, team, root, flat);
  } else {
    BcastByScatter(builder, team, root, flat);
  }
  if (buffer.layout && team.self != root) {
    builder.WaitForReceives();
    builder.Copy(flat, buffer);
  }
}

void BcastLocally(Builder& builder, int root, const Buffer& buffer) {
  const Cohort& cohort = builder.cohort();
  if (cohort.one_node()) {
    BcastIn(builder, cohort.Everyone(), root, buffer);
    return;
  }
  const Levels levels = cohort.LevelsFor(root);
  if (levels.leads()) {
    BcastIn(builder, levels.leaders, levels.root, buffer);
    builder.WaitForReceives();
  }
  BcastIn(builder, levels.node, levels.leader, buffer);
}

void Bcast(Builder& builder, const Buffer& buffer, int root) {
  const Cohort& cohort = builder.cohort();
  if (!cohort.inter()) {
    BcastLocally(builder, root, buffer);
  } else if (root == cohort.rank()) {
    builder.Send(cohort.Remote(0), buffer);
  } else {
    if (cohort.rank() == 0) builder.Receive(root, buffer);
    builder.WaitForReceives();
    BcastLocally(builder, 0, buffer);
  }
}

}  // namespace mpid::ops::coll
