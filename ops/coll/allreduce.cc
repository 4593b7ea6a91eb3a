// MPI_Allreduce. Short vectors take recursive doubling, or a tree on a crowded node. Long ones are
// reduce-scattered and allgathered. Across nodes only the leaders do that, on their nodes' sums.
//
// Every rank gets the same bits: an element is either reduced in one place and copied, or reduced
// from the same operands in the same order. sum_order.h describes that order.
#include <bit>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"
#include "ops/coll/sum_order.h"

namespace mpid::ops::coll {
namespace {

// The first members pair up, and only one of each pair plays, so that a power of two remains and
// each player stands for consecutive members.
void AllreduceByDoubling(Combiner& combiner, const Team& team, const Items& input,
                         const Items& result, uint64_t count) {
  Builder& builder = combiner.builder();
  const auto rounds = static_cast<int>(std::bit_width(static_cast<unsigned>(team.size))) - 1;
  const int pairs = team.size - (1 << rounds);
  const bool paired = team.self < 2 * pairs;
  if (paired && team.self % 2 == 1) {
    builder.Send(team.Rank(team.self - 1), input.Take(count));
    builder.Wait();
    builder.Receive(team.Rank(team.self - 1), result.Take(count));
    return;
  }

  Partials partials(combiner, input, result, count, rounds + (paired ? 1 : 0));
  if (paired) partials.Receive(team.Rank(team.self + 1), Side::kRight);
  const int player = paired ? team.self / 2 : team.self - pairs;
  for (int round = 0; round < rounds; ++round) {
    const int other = player ^ (1 << round);
    const int peer = team.Rank(other < pairs ? 2 * other : other + pairs);
    builder.Send(peer, partials.current());
    partials.Receive(peer, other < player ? Side::kLeft : Side::kRight);
  }
  if (paired) builder.Send(team.Rank(team.self + 1), partials.current());
}

void AllreduceByParts(Combiner& combiner, const Team& team, const Items& input, const Items& result,
                      uint64_t count) {
  Builder& builder = combiner.builder();
  const Cuts cuts = Cuts::Even(count, team.size);
  const Row parts{result, cuts};
  const uint64_t own_count = cuts.Count(team.self);
  // A part that several ranks of the node will read is made in the segment.
  const Items own =
      team.on_node && team.size > 2 ? combiner.Scratch(own_count) : parts.At(team.self);
  ReduceScatterIn(combiner, team, {input, cuts}, own);
  if (input == result) builder.Wait();
  builder.WaitForReceives();
  AllgatherIn(builder, team, own.Take(own_count), parts);
}

void AllreduceIn(Combiner& combiner, const Team& team, const Items& input, const Items& result,
                 uint64_t count) {
  if (team.size > 1 && SplitsReduction(combiner, team, count)) {
    AllreduceByParts(combiner, team, input, result, count);
  } else if (SumOrder::UsesTree(team)) {
    ReduceByTree(combiner, team, 0, input, result, count);
    combiner.builder().Wait();
    BcastIn(combiner.builder(), team, 0, result.Take(count));
  } else {
    AllreduceByDoubling(combiner, team, input, result, count);
  }
}

void AllreduceSlab(Combiner& combiner, const Items& input, const Items& result, uint64_t count) {
  Builder& builder = combiner.builder();
  const Cohort& cohort = builder.cohort();
  if (cohort.inter()) {
    ReduceAcross(combiner, input, result, count);
    BcastLocally(builder, 0, result.Take(count));
  } else if (ReducesByNode(combiner)) {
    const Levels levels = cohort.LevelsFor(0);
    const Items sum = ReduceOnNode(combiner, levels, input, count);
    if (levels.leads()) AllreduceIn(combiner, levels.leaders, sum, result, count);
    builder.WaitForReceives();
    BcastIn(builder, levels.node, 0, result.Take(count));
  } else {
    AllreduceIn(combiner, cohort.Everyone(), input, result, count);
  }
}

}  // namespace

void Allreduce(Builder& builder, const Operation& operation, const Items& input,
               const Items& output, uint64_t count) {
  ForEachSlab(builder, operation, input, output, count, builder.tuning().slab_bytes,
              [](Combiner& combiner, const Items& in, const Items& out, uint64_t slab) {
                const Items result = combiner.ResultFor(out, slab);
                AllreduceSlab(combiner, combiner.Load(in, slab), result, slab);
                combiner.Store(result, out, slab);
              });
}

}  // namespace mpid::ops::coll
