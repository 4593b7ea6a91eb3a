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

}  // namespace

bool GathersDirectly(const Cohort& cohort, uint64_t bytes) {
  return bytes >= cohort.tuning().direct_gather_bytes ||
         cohort.size() <= cohort.Everyone().limits->direct_members;
}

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
  if (root != cohort.rank()) {
    builder.Send(root, own);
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

void Gather(Builder& builder, const Buffer& own, const Blocks& all, int root) {
  const Cohort& cohort = builder.cohort();
  const bool is_root = root == cohort.rank();
  // The root of an intercommunicator does not know where the other group runs.
  if (cohort.inter() || GathersDirectly(cohort, is_root ? all[0].bytes : own.bytes)) {
    Gatherv(builder, own, all, root);
    return;
  }
  const Levels levels = cohort.LevelsFor(root);
  if (is_root) {
    const LinedUp result(builder, all, LinedUp::Group::kLocal);
    GatherByLevels(builder, levels, own, result.row());
    result.Store();
  } else {
    GatherByLevels(builder, levels, own, RelayRow(builder, levels, own.bytes));
  }
}

}  // namespace mpid::ops::coll
