// MPI_Scatter and MPI_Scatterv: the gathers in reverse.
#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

// `row` is by position.
void ScatterByLevels(Builder& builder, const Levels& levels, const Row& row, const Buffer& own) {
  const Row node_row = row.By(levels.node);
  if (levels.leads() && levels.leaders.size > 1) {
    ScatterIn(builder, levels.leaders, Tree(levels.leaders, levels.root), row.By(levels.leaders),
              node_row.Run(0, levels.node.size));
    builder.WaitForReceives();
  }
  ScatterIn(builder, levels.node, Tree(levels.node, levels.leader), node_row, own);
}

void ScatterByTree(Builder& builder, const Blocks& all, const Buffer& own, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  const Levels levels = comm_layout.LevelsFor(root);
  if (root != comm_layout.rank()) {
    ScatterByLevels(builder, levels, RelayRow(builder, levels, own.bytes), own);
    return;
  }
  const LinedUp source(builder, all, LinedUp::Group::kLocal);
  source.Load();
  // In place, the root's buffer is only read.
  const bool in_place = SameMemory(own, all[root]);
  ScatterByLevels(builder, levels, source.row(),
                  in_place ? source.row()[comm_layout.PositionOf(root)] : own);
}

}  // namespace

void ScatterIn(Builder& builder, const Team& team, const Tree& tree, const Row& row,
               const Buffer& own) {
  const Tree::Branch branch = tree.own();
  if (!tree.is_root()) {
    if (branch.end - branch.first == 1) {
      builder.Receive(team.Rank(tree.parent()), own);
      return;
    }
    builder.Receive(team.Rank(tree.parent()), row.Run(branch.first, branch.end));
    builder.WaitForReceives();
  }
  tree.ForEachChildDownward([&](Tree::Branch child) {
    builder.Send(team.Rank(child.head), row.Run(child.first, child.end));
  });
  builder.Copy(row[team.self], own);
}

void Scatterv(Builder& builder, const Blocks& all, const Buffer& own, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  builder.AllowShortMessages();
  if (root != comm_layout.rank()) {
    builder.Receive(root, own);
  } else if (comm_layout.inter()) {
    for (int rank = 0; rank < comm_layout.remote_size(); ++rank) {
      builder.Send(comm_layout.Remote(rank), all[rank]);
    }
  } else {
    for (int rank = 0; rank < comm_layout.size(); ++rank) {
      if (rank != root) builder.Send(rank, all[rank]);
    }
    builder.Copy(all[root], own);
  }
}

void Scatter(Builder& builder, const Blocks& all, const Buffer& own, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  const bool is_root = root == comm_layout.rank();
  const int blocks =
      comm_layout.inter() && is_root ? comm_layout.remote_size() : comm_layout.size();
  if (GathersDirectly(builder, blocks, is_root ? all[0].bytes : own.bytes)) {
    Scatterv(builder, all, own, root);
  } else if (!comm_layout.inter()) {
    ScatterByTree(builder, all, own, root);
  } else if (is_root) {
    builder.Send(comm_layout.Remote(0), all.Run(0, blocks));
  } else {
    const Buffer arrived =
        builder.Scratch(comm_layout.rank() == 0 ? own.bytes * static_cast<uint64_t>(blocks) : 0);
    builder.Receive(root, arrived);
    builder.WaitForReceives();
    ScatterByTree(builder, {Items::Of(arrived, own.bytes), 1}, own, 0);
  }
}

}  // namespace mpid::ops::coll
