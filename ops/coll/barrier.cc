// MPI_Barrier: signals go up a tree inside each node, round the leaders by dissemination, and down.
#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

// Ends at member 0 when all have come.
void FanIn(Builder& builder, const Team& team) {
  const Tree tree(team, 0);
  tree.ForEachChildUpward(
      [&](Tree::Branch child) { builder.ReceiveSignal(team.Rank(child.head)); });
  builder.WaitForReceives();
  if (!tree.is_root()) builder.SendSignal(team.Rank(tree.parent()));
}

void FanOut(Builder& builder, const Team& team) {
  const Tree tree(team, 0);
  if (!tree.is_root()) builder.ReceiveSignal(team.Rank(tree.parent()));
  builder.WaitForReceives();
  tree.ForEachChildDownward([&](Tree::Branch child) { builder.SendSignal(team.Rank(child.head)); });
}

void Disseminate(Builder& builder, const Team& team) {
  for (int distance = 1; distance < team.size; distance *= 2) {
    builder.SendSignal(team.Rank(team.After(team.self, distance)));
    builder.ReceiveSignal(team.Rank(team.After(team.self, -distance)));
    builder.WaitForReceives();
  }
}

}  // namespace

void BarrierAmongLeaders(Builder& builder) {
  Disseminate(builder, builder.comm_layout().LevelsFor(0).leaders);
}

void Barrier(Builder& builder) {
  const CommLayout& comm_layout = builder.comm_layout();
  if (comm_layout.one_node() && !comm_layout.inter()) {
    const Team team = comm_layout.Everyone();
    if (team.size <= 2 || (!team.limits->oversubscribed && team.hierarchy == nullptr)) {
      Disseminate(builder, team);
      return;
    }
  }
  const Levels levels = comm_layout.LevelsFor(0);
  FanIn(builder, levels.node);
  if (levels.leads() && comm_layout.inter()) {
    FanIn(builder, levels.leaders);
    if (comm_layout.rank() == 0) {
      builder.SendSignal(comm_layout.Remote(0));
      builder.ReceiveSignal(comm_layout.Remote(0));
    }
    FanOut(builder, levels.leaders);
  } else if (levels.leads()) {
    Disseminate(builder, levels.leaders);
  }
  FanOut(builder, levels.node);
}

}  // namespace mpid::ops::coll
