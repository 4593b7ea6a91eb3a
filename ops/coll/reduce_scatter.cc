// MPI_Reduce_scatter and MPI_Reduce_scatter_block. A small team exchanges its blocks directly; a
// large one halves the blocks that each member answers for in every round. Long blocks on an
// oversubscribed node go round a ring, a piece of each at a time.
#include <algorithm>
#include <array>
#include <bit>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

void ReduceScatterDirectly(Combiner& combiner, const Team& team, const Row& input,
                           const Items& result) {
  Builder& builder = combiner.builder();
  const bool shares = team.on_node && team.size > 2 &&
                      input.Run(0, team.size).bytes <= builder.tuning().most_staged_bytes;
  for (int distance = 1; distance < team.size; ++distance) {
    const int to = team.After(team.self, distance);
    builder.Send(team.Rank(to), shares ? builder.Share(input[to]) : input[to]);
  }
  const uint64_t count = input.cuts.Count(team.self);
  Items partial = input.At(team.self);
  for (int distance = 1; distance < team.size; ++distance) {
    // Round the team, so that each member is read by one other at a time. To keep the order of
    // operands, go outward instead: down to member 0, and then up.
    const bool left = combiner.commutative() || distance <= team.self;
    const int from = left ? team.After(team.self, -distance) : distance;
    combiner.Receive(team.Rank(from), left ? Side::kLeft : Side::kRight, partial, result, count);
    partial = result;
  }
  builder.Copy(partial.Take(count), result.Take(count));
}

// Each block goes once round the team, and each member adds to it straight from its input. That
// saves copying the input into the segment, for as many rounds as there are members. Needs a
// commutative operation.
void ReduceScatterByRing(Combiner& combiner, const Team& team, const Row& input,
                         const Items& result) {
  Builder& builder = combiner.builder();
  const int to = team.Rank(team.After(team.self, 1));
  const int from = team.Rank(team.After(team.self, -1));
  uint64_t most = 0;
  for (int member = 0; member < team.size; ++member)
    most = std::max(most, input.cuts.Count(member));
  const uint64_t piece =
      builder.CountInPiece(most, combiner.Bytes(most), builder.tuning().piece_bytes);
  // The same two throughout, which then stay in the cache.
  const std::array sums{combiner.Scratch(piece), combiner.Scratch(piece)};
  for (uint64_t done = 0; done < most; done += piece) {
    const auto start = static_cast<int64_t>(done);
    const auto count_in = [&](int block) {
      return std::clamp(input.cuts.Count(block), done, done + piece) - done;
    };
    if (done != 0) builder.Wait();
    const int first = team.After(team.self, -1);
    const Buffer own = input.At(first).From(start).Take(count_in(first));
    builder.Send(to, builder.Share(own, sums[1].Take(count_in(first))));
    for (int hop = 2; hop < team.size; ++hop) {
      const int block = team.After(team.self, -hop);
      const Items& sum = sums[static_cast<size_t>(hop % 2)];
      combiner.Receive(from, Side::kLeft, input.At(block).From(start), sum, count_in(block));
      builder.Wait();  // The next round writes what the last one sent.
      builder.Send(to, sum.Take(count_in(block)));
    }
    combiner.Receive(from, Side::kLeft, input.At(team.self).From(start), result.From(start),
                     count_in(team.self));
  }
}

// Bruck's allgather run backward, which suits any size of team. Needs a commutative operation.
void ReduceScatterByHalving(Combiner& combiner, const Team& team, const Row& input,
                            const Items& result) {
  Builder& builder = combiner.builder();
  const Cuts& cuts = input.cuts;
  const Row sums{combiner.Scratch(cuts.Count(0, team.size)).From(-cuts.Start(0)), cuts};
  builder.Copy(input.Run(0, team.size), sums.Run(0, team.size));
  for (auto distance = static_cast<int>(std::bit_floor(static_cast<unsigned>(team.size - 1)));
       distance > 0; distance /= 2) {
    const int count = std::min(distance, team.size - distance);
    const int to = team.After(team.self, distance);
    const int from = team.After(team.self, -distance);
    ForEachRun(team, to, count,
               [&](int first, int end) { builder.Send(team.Rank(to), sums.Run(first, end)); });
    ForEachRun(team, team.self, count, [&](int first, int end) {
      combiner.Receive(team.Rank(from), Side::kLeft, sums.At(first), sums.At(first),
                       cuts.Count(first, end));
    });
  }
  builder.Copy(sums[team.self], result.Take(cuts.Count(team.self)));
}

void ReduceScatterByTree(Combiner& combiner, const Team& team, const Row& input,
                         const Items& result) {
  const Tree tree(team, 0);
  const Row sums = BranchRow(combiner, tree, input.cuts);
  ReduceByTree(combiner, team, 0, input.At(0), sums.At(0), input.cuts.Count(0, team.size));
  combiner.builder().Wait();
  ScatterIn(combiner.builder(), team, tree, sums, result.Take(input.cuts.Count(team.self)));
}

void ReduceScatterByNode(Combiner& combiner, const Row& input, const Items& result) {
  Builder& builder = combiner.builder();
  const Levels levels = builder.comm_layout().LevelsFor(0);
  const Items sum = ReduceOnNode(combiner, levels, input.items,
                                 input.cuts.Count(0, builder.comm_layout().size()));
  const Tree tree(levels.node, 0);
  const Row blocks = BranchRow(combiner, tree, input.cuts.By(levels.node));
  if (levels.leads()) {
    ReduceScatterIn(combiner, levels.leaders, Row{sum, input.cuts}.By(levels.leaders),
                    blocks.At(0));
    builder.WaitForReceives();
  }
  ScatterIn(builder, levels.node, tree, blocks, result.Take(blocks.cuts.Count(levels.node.self)));
}

void ReduceScatterAcross(Combiner& combiner, const Row& input, const Items& result) {
  const Team team = combiner.builder().comm_layout().Everyone();
  const Tree tree(team, 0);
  const Row sums = BranchRow(combiner, tree, input.cuts);
  ReduceAcross(combiner, input.items, sums.items, input.cuts.Count(0, team.size));
  ScatterIn(combiner.builder(), team, tree, sums, result.Take(input.cuts.Count(team.self)));
}

void ReduceScatterCuts(Builder& builder, const Operation& operation, const Items& input,
                       const Items& output, const Cuts& cuts) {
  const CommLayout& comm_layout = builder.comm_layout();
  const uint64_t total = cuts.Count(0, comm_layout.size());
  if (total * input.size() == 0) return;
  const uint64_t count = cuts.Count(comm_layout.rank());
  Combiner combiner(builder, operation, input);
  const Row row{combiner.Load(input, total), cuts};
  // In place, the result replaces blocks that others have yet to receive.
  const Items result =
      input == output ? combiner.Scratch(count) : combiner.ResultFor(output, count);
  if (comm_layout.inter()) {
    ReduceScatterAcross(combiner, row, result);
  } else if (!comm_layout.one_node() && comm_layout.consecutive() &&
             combiner.Bytes(total) <= builder.tuning().most_staged_bytes) {
    ReduceScatterByNode(combiner, row, result);
  } else {
    ReduceScatterIn(combiner, comm_layout.Everyone(), row, result);
  }
  builder.Wait();
  combiner.Store(result, output, count);
}

}  // namespace

void ReduceScatterIn(Combiner& combiner, const Team& team, const Row& input, const Items& result) {
  const uint64_t mean_bytes =
      combiner.Bytes(input.cuts.Count(0, team.size)) / static_cast<uint64_t>(team.size);
  if (team.size > 2 && team.size <= team.limits->direct_members && team.limits->oversubscribed &&
      combiner.commutative() && mean_bytes > combiner.builder().tuning().cheap_copy_bytes) {
    ReduceScatterByRing(combiner, team, input, result);
  } else if (team.size <= team.limits->direct_members) {
    ReduceScatterDirectly(combiner, team, input, result);
  } else if (combiner.commutative()) {
    ReduceScatterByHalving(combiner, team, input, result);
  } else {
    ReduceScatterByTree(combiner, team, input, result);
  }
}

void ReduceScatter(Builder& builder, const Operation& operation, const Items& input,
                   const Items& output, IntArray counts) {
  ReduceScatterCuts(builder, operation, input, output,
                    Cuts::Listed(builder, builder.comm_layout().size(),
                                 [&](int rank) { return static_cast<uint64_t>(counts[rank]); }));
}

void ReduceScatterBlock(Builder& builder, const Operation& operation, const Items& input,
                        const Items& output, uint64_t count) {
  ReduceScatterCuts(builder, operation, input, output, Cuts::Each(count));
}

}  // namespace mpid::ops::coll
