// MPI_Gather and MPI_Gatherv. Small equal blocks are collected up a tree inside each node and then
// up a tree of leaders. Any others go straight to the root, which needs no scratch memory.
#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

// `row` is by position.
void GatherByLevels(Builder& builder, const Levels& levels, const Buffer& own, const Row& row) {
  const Row node_row = row.By(levels.node);
  GatherIn(builder, levels.node, Tree(levels.node, levels.leader), own, node_row);
  if (!levels.leads() || levels.leaders.size == 1) return;
  GatherIn(builder, levels.leaders, Tree(levels.leaders, levels.root),
           node_row.Run(0, levels.node.size), row.By(levels.leaders));
}

void GatherByTree(Builder& builder, const Buffer& own, const Blocks& all, int root) {
  const Levels levels = builder.comm_layout().LevelsFor(root);
  if (root == builder.comm_layout().rank()) {
    const LinedUp result(builder, all, LinedUp::Group::kLocal);
    GatherByLevels(builder, levels, own, result.row());
    result.Store();
  } else {
    GatherByLevels(builder, levels, own, RelayRow(builder, levels, own.bytes));
  }
}

}  // namespace

Row RelayRow(Builder& builder, const Levels& levels, uint64_t bytes) {
  const Team& team = levels.leads() ? levels.leaders : levels.node;
  const Tree::Branch branch = Tree(team, levels.leads() ? levels.root : levels.leader).own();
  const Cuts cuts = Cuts::Each(1).By(team);
  const uint64_t blocks = cuts.Count(branch.first, branch.end);
  const Items items = Items::Of(builder.Scratch(blocks * bytes), bytes);
  return {items.From(-cuts.Start(branch.first)), Cuts::Each(1)};
}

void GatherIn(Builder& builder, const Team& team, const Tree& tree, const Buffer& own,
              const Row& row) {
  const Tree::Branch branch = tree.own();
  Buffer collected = own;
  if (tree.is_root() || branch.end - branch.first > 1) {
    tree.ForEachChildUpward([&](Tree::Branch child) {
      builder.Receive(team.Rank(child.head), row.Run(child.first, child.end));
    });
    builder.Copy(own, row[team.self]);
    collected = row.Run(branch.first, branch.end);
  }
  if (tree.is_root()) return;
  builder.WaitForReceives();
  builder.Send(team.Rank(tree.parent()), collected);
}

void Gatherv(Builder& builder, const Buffer& own, const Blocks& all, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  builder.AllowShortMessages();
  if (root != comm_layout.rank()) {
    builder.Send(root, own);
  } else if (comm_layout.inter()) {
    for (int rank = 0; rank < comm_layout.remote_size(); ++rank) {
      builder.Receive(comm_layout.Remote(rank), all[rank]);
    }
  } else {
    for (int rank = 0; rank < comm_layout.size(); ++rank) {
      if (rank != root) builder.Receive(rank, all[rank]);
    }
    builder.Copy(own, all[root]);
  }
}

void GatherToRemote(Builder& builder, const Buffer& own, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  if (GathersDirectly(builder, comm_layout.size(), own.bytes)) {
    builder.Send(root, own);
    return;
  }
  const Buffer all = builder.Scratch(
      comm_layout.rank() == 0 ? own.bytes * static_cast<uint64_t>(comm_layout.size()) : 0);
  GatherByTree(builder, own, {Items::Of(all, own.bytes), 1}, 0);
  builder.WaitForReceives();
  builder.Send(root, all);
}

void GatherFromRemote(Builder& builder, const Blocks& all) {
  const CommLayout& comm_layout = builder.comm_layout();
  if (GathersDirectly(builder, comm_layout.remote_size(), all[0].bytes)) {
    for (int rank = 0; rank < comm_layout.remote_size(); ++rank)
      builder.Receive(comm_layout.Remote(rank), all[rank]);
  } else {
    builder.Receive(comm_layout.Remote(0), all.Run(0, comm_layout.remote_size()));
  }
}

void Gather(Builder& builder, const Buffer& own, const Blocks& all, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  const bool is_root = root == comm_layout.rank();
  if (comm_layout.inter() && is_root) {
    GatherFromRemote(builder, all);
  } else if (comm_layout.inter()) {
    GatherToRemote(builder, own, root);
  } else if (GathersDirectly(builder, comm_layout.size(), is_root ? all[0].bytes : own.bytes)) {
    Gatherv(builder, own, all, root);
  } else {
    GatherByTree(builder, own, all, root);
  }
}

}  // namespace mpid::ops::coll
