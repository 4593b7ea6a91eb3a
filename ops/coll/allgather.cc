// MPI_Allgather and MPI_Allgatherv. Small blocks take Bruck's algorithm; large ones go directly
// inside a node and round a ring between nodes. Across nodes, and on an oversubscribed one, each
// leader gathers its node's blocks first and broadcasts the result last.
#include <algorithm>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

bool HasLargeBlocks(const Team& team, uint64_t total_bytes) {
  return total_bytes >= team.limits->queued_bytes * static_cast<uint64_t>(team.size);
}

bool AllgathersDirectly(const Team& team, uint64_t total_bytes) {
  return team.size <= 2 || (team.on_node && team.size <= team.limits->direct_members &&
                            HasLargeBlocks(team, total_bytes));
}

// `all` is a Row or Blocks.
template <typename All>
void AllgatherDirectly(Builder& builder, const Team& team, const Buffer& own, const All& all) {
  const Buffer handout = HandOut(builder, team, own, team.size - 1);
  for (int distance = 1; distance < team.size; ++distance) {
    builder.Send(team.Rank(team.After(team.self, distance)), handout);
  }
  for (int distance = 1; distance < team.size; ++distance) {
    const int from = team.After(team.self, -distance);
    builder.Receive(team.Rank(from), all[from]);
  }
  builder.CopyAroundReceives(own, all[team.self]);
}

// Each round doubles the run of blocks that a member has, from its own onward. The blocks stay in
// their final places, so no rotation follows.
void AllgatherByBruck(Builder& builder, const Team& team, const Row& row, int complete) {
  for (int distance = 1; distance < team.size; distance *= 2) {
    const int count = std::min(distance, team.size - distance);
    const int to = team.After(team.self, -distance);
    const int from = team.After(team.self, distance);
    if (to != complete) {
      ForEachRun(team, team.self, count,
                 [&](int first, int end) { builder.Send(team.Rank(to), row.Run(first, end)); });
    }
    if (team.self != complete) {
      ForEachRun(team, from, count, [&](int first, int end) {
        builder.Receive(team.Rank(from), row.Run(first, end));
      });
    }
    builder.WaitForReceives();
  }
}

void AllgatherByRing(Builder& builder, const Team& team, const Row& row, int complete) {
  const int to = team.After(team.self, 1);
  const int from = team.After(team.self, -1);
  for (int round = 0; round < team.size - 1; ++round) {
    if (to != complete) builder.Send(team.Rank(to), row[team.After(team.self, -round)]);
    if (team.self != complete) builder.Receive(team.Rank(from), row[team.After(from, -round)]);
    builder.WaitForReceives();
  }
}

// Rank 0 of each group gathers the other group's blocks, and broadcasts them in its own.
void AllgatherAcross(Builder& builder, const Buffer& own, const Blocks& all) {
  const CommLayout& comm_layout = builder.comm_layout();
  const LinedUp result(builder, all, LinedUp::Group::kRemote);
  if (all.regular()) {
    GatherToRemote(builder, own, comm_layout.Remote(0));
    if (comm_layout.rank() == 0) GatherFromRemote(builder, all);
  } else {
    builder.Send(comm_layout.Remote(0), own);
    for (int rank = 0; comm_layout.rank() == 0 && rank < comm_layout.remote_size(); ++rank) {
      builder.Receive(comm_layout.Remote(rank), result.row()[rank]);
    }
  }
  builder.WaitForReceives();
  BcastLocally(builder, 0, result.all());
  result.Store();
}

uint64_t TotalBytes(const Blocks& blocks, int size) {
  if (blocks.regular()) return blocks.Run(0, size).bytes;
  uint64_t count = 0;
  for (int rank = 0; rank < size; ++rank) count += blocks.Count(rank);
  return count * blocks.items().size();
}

}  // namespace

void AllgatherIn(Builder& builder, const Team& team, const Buffer& own, const Row& row,
                 int complete) {
  const uint64_t total = row.Run(0, team.size).bytes;
  if (complete < 0 && AllgathersDirectly(team, total)) {
    AllgatherDirectly(builder, team, own, row);
    return;
  }
  builder.Copy(own, row[team.self]);
  if (team.size <= 1 << builder.tuning().many_bits && HasLargeBlocks(team, total)) {
    AllgatherByRing(builder, team, row, complete);
  } else {
    AllgatherByBruck(builder, team, row, complete);
  }
}

void Allgather(Builder& builder, const Buffer& own, const Blocks& all) {
  const CommLayout& comm_layout = builder.comm_layout();
  if (comm_layout.inter()) {
    AllgatherAcross(builder, own, all);
    return;
  }
  const Team everyone = comm_layout.Everyone();
  if (AllgathersDirectly(everyone, TotalBytes(all, everyone.size))) {
    builder.AllowShortMessages();
    AllgatherDirectly(builder, everyone, own, all);
    return;
  }
  const LinedUp result(builder, all, LinedUp::Group::kLocal);
  const bool follows_tree =
      everyone.limits->oversubscribed ||
      (everyone.hierarchy != nullptr && !HasLargeBlocks(everyone, result.all().bytes));
  if (comm_layout.one_node() && !follows_tree) {
    AllgatherIn(builder, everyone, own, result.row());
  } else {
    const Levels levels = comm_layout.LevelsFor(0);
    const Row node_row = result.row().By(levels.node);
    GatherIn(builder, levels.node, Tree(levels.node, 0), own, node_row);
    builder.Wait();
    if (levels.leads() && !comm_layout.one_node()) {
      AllgatherIn(builder, levels.leaders, node_row.Run(0, levels.node.size),
                  result.row().By(levels.leaders));
      builder.WaitForReceives();
    }
    BcastIn(builder, levels.node, 0, result.all());
  }
  // In place, the block that is stored last must not be on its way out still.
  builder.Wait();
  result.Store();
}

}  // namespace mpid::ops::coll
