// MPI_Bcast: first between the nodes' leaders, then inside each node. Small messages follow a tree.
// Large ones are scattered and allgathered between nodes, and pipelined through the segment inside.
#include <algorithm>
#include <bit>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

void BcastByTree(Builder& builder, const Team& team, const Tree& tree, const Buffer& buffer) {
  if (!tree.is_root()) builder.Receive(team.Rank(tree.parent()), buffer);
  const Tree::Branch own = tree.own();
  if (own.end - own.first == 1) return;
  if (!tree.is_root()) builder.WaitForReceives();
  const Buffer handout = HandOut(builder, team, buffer, own.end - own.first - 1);
  tree.ForEachChildDownward(
      [&](Tree::Branch child) { builder.Send(team.Rank(child.head), handout); });
}

uint64_t PiecesInFlight(const Tuning& tuning) { return tuning.slab_bytes / tuning.piece_bytes; }

// In whole lines, since a copy between buffers that are aligned differently is slower.
uint64_t PieceOf(const Tuning& tuning, uint64_t bytes, int readers) {
  // Each piece costs the root a message for every reader.
  const uint64_t worthwhile = static_cast<uint64_t>(readers - 1) * tuning.node.fragment;
  const uint64_t wanted = std::bit_ceil(std::max(bytes / PiecesInFlight(tuning), worthwhile));
  return std::max(std::min(wanted, tuning.piece_bytes),
                  shm::RoundUp(bytes / tuning.most_pieces, shm::kCacheLine));
}

// The root copies one piece into the segment while the others copy the one before out of it. On
// a large node, the head of each group makes a copy near its own members.
void BcastInPieces(Builder& builder, const Team& team, int root, const Buffer& flat) {
  const Tuning& tuning = builder.tuning();
  const Tree tree(team, root);
  const uint64_t piece = PieceOf(tuning, flat.bytes, team.size - 1);
  const Items bytes = Items::Of(flat, 1);
  const Builder::ScratchMark mark = builder.Mark();
  for (uint64_t done = 0, pieces = 0; done < flat.bytes; done += piece, ++pieces) {
    if (pieces != 0 && pieces % PiecesInFlight(tuning) == 0) builder.Rewind(mark);
    BcastByTree(builder, team, tree,
                bytes.From(static_cast<int64_t>(done)).Take(std::min(piece, flat.bytes - done)));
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

Buffer HandOut(Builder& builder, const Team& team, const Buffer& buffer, int readers) {
  const bool stages =
      team.on_node && readers > 1 && buffer.bytes <= builder.tuning().most_staged_bytes;
  return stages ? builder.Share(buffer) : buffer;
}

void BcastIn(Builder& builder, const Team& team, int root, const Buffer& buffer) {
  if (team.size <= 2 || buffer.bytes <= team.limits->eager_bytes) {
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
  const CommLayout& comm_layout = builder.comm_layout();
  if (comm_layout.one_node()) {
    BcastIn(builder, comm_layout.Everyone(), root, buffer);
    return;
  }
  const Levels levels = comm_layout.LevelsFor(root);
  if (levels.leads()) {
    BcastIn(builder, levels.leaders, levels.root, buffer);
    builder.WaitForReceives();
  }
  BcastIn(builder, levels.node, levels.leader, buffer);
}

void Bcast(Builder& builder, const Buffer& buffer, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  if (!comm_layout.inter()) {
    BcastLocally(builder, root, buffer);
  } else if (root == comm_layout.rank()) {
    builder.Send(comm_layout.Remote(0), buffer);
  } else {
    if (comm_layout.rank() == 0) builder.Receive(root, buffer);
    builder.WaitForReceives();
    BcastLocally(builder, 0, buffer);
  }
}

}  // namespace mpid::ops::coll
