// MPI_Allreduce. Short vectors go up and down a tree on a node, or else take recursive doubling.
// Long ones are reduce-scattered and allgathered. Across nodes only the leaders do that, on their
// nodes' sums.
//
// Every rank gets the same bits: an element is either reduced in one place and copied, or reduced
// from the same operands in the same order.
#include <bit>

#include "ops/coll/collectives.h"
#include "ops/coll/lanes.h"
#include "ops/coll/phases.h"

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

void AllreduceIn(Combiner& combiner, const Team& team, const Items& input, const Items& result,
                 uint64_t count);

// Each member of `team` reduces one part, which finish(part) may take further, and all get all
// parts.
template <typename Finish>
void AllreduceByParts(Combiner& combiner, const Team& team, const Cuts& cuts, const Items& input,
                      const Items& result, Finish finish) {
  Builder& builder = combiner.builder();
  const Row parts{result, cuts};
  const uint64_t own_count = cuts.Count(team.self);
  // A part that several ranks of the node will read is made in the segment.
  const Items own =
      team.on_node && team.size > 2 ? combiner.Scratch(own_count) : parts.At(team.self);
  ReduceScatterIn(combiner, team, {input, cuts}, own);
  if (input == result) builder.Wait();
  builder.WaitForReceives();
  finish(own);
  AllgatherIn(builder, team, own.Take(own_count), parts);
}

void AllreduceByLanes(Combiner& combiner, const Team& team, const Items& input, const Items& result,
                      uint64_t count) {
  const Lanes lanes(team, count);
  AllreduceByParts(combiner, lanes.group(), lanes.cuts(), input, result, [&](const Items& part) {
    if (lanes.own_count() == 0) return;
    AllreduceIn(combiner, lanes.lane(), part, part, lanes.own_count());
    combiner.builder().Wait();
  });
}

// A blocking call may make a short sum in shared memory instead
// (clientlib/coll/shared_collective.h). That walks the same tree, and so gets the same bits.
bool UsesTree(const Combiner& combiner, const Team& team, uint64_t count) {
  return team.on_node && team.size > 2 &&
         (team.limits->oversubscribed ||
          combiner.Bytes(count) <= combiner.builder().tuning().short_sum_bytes);
}

void AllreduceIn(Combiner& combiner, const Team& team, const Items& input, const Items& result,
                 uint64_t count) {
  if (team.size > 1 && SplitsReduction(combiner, team, count)) {
    if (Lanes::CountIn(team) > 1) return AllreduceByLanes(combiner, team, input, result, count);
    AllreduceByParts(combiner, team, Cuts::Even(count, team.size), input, result,
                     [](const Items& /*part*/) {});
  } else if (UsesTree(combiner, team, count)) {
    ReduceByTree(combiner, team, 0, input, result, count);
    combiner.builder().Wait();
    BcastIn(combiner.builder(), team, 0, result.Take(count));
  } else {
    AllreduceByDoubling(combiner, team, input, result, count);
  }
}

void AllreduceSlab(Combiner& combiner, const Items& input, const Items& result, uint64_t count) {
  Builder& builder = combiner.builder();
  const CommLayout& comm_layout = builder.comm_layout();
  if (comm_layout.inter()) {
    ReduceAcross(combiner, input, result, count);
    BcastLocally(builder, 0, result.Take(count));
  } else if (ReducesByNode(combiner)) {
    const Levels levels = comm_layout.LevelsFor(0);
    const Items sum = ReduceOnNode(combiner, levels, input, count);
    if (levels.leads()) AllreduceIn(combiner, levels.leaders, sum, result, count);
    builder.WaitForReceives();
    BcastIn(builder, levels.node, 0, result.Take(count));
  } else {
    AllreduceIn(combiner, comm_layout.Everyone(), input, result, count);
  }
}

}  // namespace

void AllreduceAmongLeaders(Builder& builder, Reduction reduction, const Items& input,
                           const Items& output, uint64_t count) {
  const Operation operation{reduction, input.size()};
  Combiner combiner(builder, operation, input);
  AllreduceIn(combiner, builder.comm_layout().LevelsFor(0).leaders, input, output, count);
}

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
