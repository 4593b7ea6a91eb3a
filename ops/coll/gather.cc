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
  const Levels levels = builder.cohort().LevelsFor(root);
  if (root == builder.cohort().rank()) {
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
  const Cohort& cohort = builder.cohort();
  builder.AllowShortMessages();
  if (root != cohort.rank()) {
    const bool goes_on = cohort.size() <= cohort.Everyone().limits->buffered_gather_members;
    builder.Send(root, own, goes_on ? Handover::kBuffered : Handover::kEither);
  } else if (cohort.inter()) {
    for (int rank = 0; rank < cohort.remote_size(); ++rank) {
      builder.Receive(cohort.Remote(rank), all[rank]);
    }
  } else {
    for (int rank = 0; rank < cohort.size(); ++rank) {
      if (rank != root) builder.Receive(rank, all[rank]);
    }
    builder.Copy(own, all[root]);
  }
}

void GatherToRemote(Builder& builder, const Buffer& own, int root) {
  const Cohort& cohort = builder.cohort();
  if (GathersDirectly(builder, cohort.size(), own.bytes)) {
    builder.Send(root, own);
    return;
  }
  const Buffer all =
      builder.Scratch(cohort.rank() == 0 ? own.bytes * static_cast<uint64_t>(cohort.size()) : 0);
  GatherByTree(builder, own, {Items::Of(all, own.bytes), 1}, 0);
  builder.WaitForReceives();
  builder.Send(root, all);
}

void GatherFromRemote(Builder& builder, const Blocks& all) {
  const Cohort& cohort = builder.cohort();
  if (GathersDirectly(builder, cohort.remote_size(), all[0].bytes)) {
    for (int rank = 0; rank < cohort.remote_size(); ++rank)
      builder.Receive(cohort.Remote(rank), all[rank]);
  } else {
    builder.Receive(cohort.Remote(0), all.Run(0, cohort.remote_size()));
  }
}

void Gather(Builder& builder, const Buffer& own, const Blocks& all, int root) {
  const Cohort& cohort = builder.cohort();
  const bool is_root = root == cohort.rank();
  if (cohort.inter() && is_root) {
    GatherFromRemote(builder, all);
  } else if (cohort.inter()) {
    GatherToRemote(builder, own, root);
  } else if (GathersDirectly(builder, cohort.size(), is_root ? all[0].bytes : own.bytes)) {
    Gatherv(builder, own, all, root);
  } else {
    GatherByTree(builder, own, all, root);
  }
}

}  // namespace mpid::ops::coll
