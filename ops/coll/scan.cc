// MPI_Scan and MPI_Exscan. Short vectors take recursive doubling. Long ones, and all on an
// oversubscribed node, pass down a chain inside the node, which applies the operation only once for
// each rank. Across nodes, the leaders scan their nodes' sums, and each rank puts its node's prefix
// before its own.
#include <bit>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

enum class Prefix : uint8_t { kInclusive, kExclusive };

bool IsChain(const Team& team, uint64_t bytes) {
  return team.on_node && team.size <= team.limits->direct_members &&
         (team.limits->oversubscribed || bytes >= team.limits->eager_bytes);
}

// Over the members from `first` on.
void ScanFrom(Combiner& combiner, const Team& team, int first, const Items& input,
              const Items& result, uint64_t count) {
  const int before = team.self - first;
  if (IsChain(team, combiner.Bytes(count))) {
    if (before > 0) combiner.Receive(team.Rank(team.self - 1), Side::kLeft, input, result, count);
    const Buffer sum = (before > 0 ? result : input).Take(count);
    if (team.self + 1 < team.size) {
      combiner.builder().Send(team.Rank(team.self + 1), sum);
    }
    combiner.builder().Copy(sum, result.Take(count));
    return;
  }
  Partials partials(combiner, input, result, count,
                    static_cast<int>(std::bit_width(static_cast<unsigned>(before))));
  for (int distance = 1; distance < team.size - first; distance *= 2) {
    if (distance < team.size - team.self) {
      combiner.builder().Send(team.Rank(team.self + distance), partials.current());
    }
    if (distance <= before) partials.Receive(team.Rank(team.self - distance), Side::kLeft);
  }
}

// An exclusive scan leaves member 0's result alone.
void ScanIn(Combiner& combiner, const Team& team, Prefix prefix, const Items& input,
            const Items& result, uint64_t count) {
  if (prefix == Prefix::kInclusive) {
    ScanFrom(combiner, team, 0, input, result, count);
    return;
  }
  // It is an inclusive scan of the vectors moved up by one member.
  Builder& builder = combiner.builder();
  if (team.self + 1 < team.size) builder.Send(team.Rank(team.self + 1), input.Take(count));
  if (team.self == 0) return;
  const Items moved = team.self == 1 && input != result ? result : combiner.Scratch(count);
  builder.Receive(team.Rank(team.self - 1), moved.Take(count));
  builder.Wait();
  ScanFrom(combiner, team, 1, moved, result, count);
}

void ScanByNode(Combiner& combiner, Prefix prefix, const Items& input, const Items& result,
                uint64_t count) {
  Builder& builder = combiner.builder();
  const Levels levels = builder.comm_layout().LevelsFor(0);
  const Items sum = ReduceOnNode(combiner, levels, input, count);
  const Items earlier_nodes = combiner.Scratch(count);
  if (levels.leads())
    ScanIn(combiner, levels.leaders, Prefix::kExclusive, sum, earlier_nodes, count);
  builder.Wait();
  ScanIn(combiner, levels.node, prefix, input, result, count);
  if (levels.leaders.self == 0) return;

  BcastIn(builder, levels.node, 0, earlier_nodes.Take(count));
  builder.Wait();
  if (prefix == Prefix::kExclusive && levels.leads()) {
    builder.Copy(earlier_nodes.Take(count), result.Take(count));
  } else {
    combiner.Combine(earlier_nodes, result, count);
  }
}

void ScanAll(Builder& builder, const Operation& operation, Prefix prefix, const Items& input,
             const Items& output, uint64_t count) {
  const CommLayout& comm_layout = builder.comm_layout();
  const auto scan = [&](Combiner& combiner, const Items& in, const Items& out, uint64_t slab) {
    const Items own = combiner.Load(in, slab);
    const Items result = combiner.ResultFor(out, slab);
    if (!comm_layout.one_node() && comm_layout.consecutive() && comm_layout.largest_node() > 1) {
      ScanByNode(combiner, prefix, own, result, slab);
    } else {
      ScanIn(combiner, comm_layout.Everyone(), prefix, own, result, slab);
    }
    if (prefix == Prefix::kInclusive || comm_layout.rank() != 0) combiner.Store(result, out, slab);
  };
  // A chain passes each piece on while it is still in a cache, and its members work at once.
  const Tuning& tuning = builder.tuning();
  const bool in_pieces =
      comm_layout.one_node() && IsChain(comm_layout.Everyone(), tuning.piece_bytes);
  ForEachSlab(builder, operation, input, output, count,
              in_pieces ? tuning.piece_bytes : tuning.slab_bytes, scan);
}

}  // namespace

void Scan(Builder& builder, const Operation& operation, const Items& input, const Items& output,
          uint64_t count) {
  ScanAll(builder, operation, Prefix::kInclusive, input, output, count);
}

void Exscan(Builder& builder, const Operation& operation, const Items& input, const Items& output,
            uint64_t count) {
  ScanAll(builder, operation, Prefix::kExclusive, input, output, count);
}

}  // namespace mpid::ops::coll
