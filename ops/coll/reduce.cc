// MPI_Reduce: inside each node, then between the leaders. Short vectors go up a tree. Long ones
// are reduce-scattered, and the parts gathered.
#include "ops/coll/collectives.h"
#include "ops/coll/lanes.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

// Each member of `team` reduces one part. Then comes finish(part), and the root gathers the parts
// unless `result` is null.
template <typename Finish>
void ReduceByParts(Combiner& combiner, const Team& team, int root, const Cuts& cuts,
                   const Items& input, const Items* result, Finish finish) {
  Builder& builder = combiner.builder();
  // A flat tree copies each part only once.
  const Tree tree(team, root, team.on_node ? builder.tuning().many_bits : team.limits->tree_bits);
  const Row parts =
      tree.is_root() && result != nullptr ? Row{*result, cuts} : BranchRow(combiner, tree, cuts);
  ReduceScatterIn(combiner, team, {input, cuts}, parts.At(team.self));
  builder.Wait();
  finish(parts.At(team.self));
  if (result != nullptr) GatherIn(builder, team, tree, parts[team.self], parts);
}

void ReduceByLanes(Combiner& combiner, const Team& team, int root, const Items& input,
                   const Items& result, uint64_t count) {
  const Lanes lanes(team, count);
  const bool has_root = lanes.GroupOf(root) == lanes.GroupOf(team.self);
  ReduceByParts(combiner, lanes.group(), has_root ? lanes.PlaceOf(root) : 0, lanes.cuts(), input,
                has_root ? &result : nullptr, [&](const Items& part) {
                  if (lanes.own_count() == 0) return;
                  ReduceIn(combiner, lanes.lane(), lanes.GroupOf(root), part, part,
                           lanes.own_count());
                  combiner.builder().Wait();
                });
}

}  // namespace

uint64_t SplitReductionBytes(const Tuning& tuning, const Team& team) {
  // Two ranks save no copy by it, and ranks that share cores do not all sum at once.
  if (team.on_node && (team.size == 2 || team.limits->oversubscribed)) {
    return tuning.least_part_bytes * std::min(team.size, 1 << tuning.few_bits);
  }
  return team.on_node ? team.limits->eager_bytes : 2 * team.limits->eager_bytes;
}

bool SplitsReduction(const Combiner& combiner, const Team& team, uint64_t count) {
  return combiner.Bytes(count) >= SplitReductionBytes(combiner.builder().tuning(), team) &&
         count >= static_cast<uint64_t>(team.size) &&
         (combiner.commutative() || team.size <= team.limits->direct_members);
}

void ReduceByTree(Combiner& combiner, const Team& team, int root, const Items& input,
                  const Items& result, uint64_t count) {
  const Tree tree(team, root);
  const Tree::Branch branch = tree.own();
  const Items sum = tree.is_root()                  ? result
                    : branch.end - branch.first > 1 ? combiner.Scratch(count)
                                                    : input;
  const Items* partial = &input;
  tree.ForEachChildUpward([&](Tree::Branch child) {
    combiner.Receive(team.Rank(child.head), child.head < team.self ? Side::kLeft : Side::kRight,
                     *partial, sum, count);
    partial = &sum;
  });
  if (tree.is_root()) {
    combiner.builder().Copy(partial->Take(count), result.Take(count));
  } else {
    combiner.builder().Send(team.Rank(tree.parent()), partial->Take(count));
  }
}

void ReduceIn(Combiner& combiner, const Team& team, int root, const Items& input,
              const Items& result, uint64_t count) {
  // Of two members, one copies while the other reduces, which is as parallel as it gets.
  if (team.size > 2 && SplitsReduction(combiner, team, count)) {
    if (Lanes::CountIn(team) > 1) return ReduceByLanes(combiner, team, root, input, result, count);
    ReduceByParts(combiner, team, root, Cuts::Even(count, team.size), input, &result,
                  [](const Items& /*part*/) {});
  } else {
    ReduceByTree(combiner, team, root, input, result, count);
  }
}

Items ReduceOnNode(Combiner& combiner, const Levels& levels, const Items& input, uint64_t count) {
  if (levels.node.size == 1) return input;
  const Items sum = levels.leads() ? combiner.Scratch(count) : input;
  ReduceIn(combiner, levels.node, levels.leader, input, sum, count);
  combiner.builder().Wait();
  return sum;
}

void ReduceLocally(Combiner& combiner, int root, const Items& input, const Items& result,
                   uint64_t count) {
  const CommLayout& comm_layout = combiner.builder().comm_layout();
  if (!ReducesByNode(combiner)) {
    ReduceIn(combiner, comm_layout.Everyone(), root, input, result, count);
    return;
  }
  const Levels levels = comm_layout.LevelsFor(root);
  const Items sum = ReduceOnNode(combiner, levels, input, count);
  if (levels.leads()) ReduceIn(combiner, levels.leaders, levels.root, sum, result, count);
}

void ReduceAcross(Combiner& combiner, const Items& input, const Items& result, uint64_t count) {
  Builder& builder = combiner.builder();
  const CommLayout& comm_layout = builder.comm_layout();
  const Items sum =
      comm_layout.rank() == 0 && comm_layout.size() > 1 ? combiner.Scratch(count) : input;
  ReduceLocally(combiner, 0, input, sum, count);
  builder.Wait();
  if (comm_layout.rank() != 0) return;
  builder.Send(comm_layout.Remote(0), sum.Take(count));
  builder.Receive(comm_layout.Remote(0), result.Take(count));
  builder.WaitForReceives();
}

void Reduce(Builder& builder, const Operation& operation, const Items& input, const Items& output,
            uint64_t count, int root) {
  const CommLayout& comm_layout = builder.comm_layout();
  const auto reduce = [&](Combiner& combiner, const Items& in, const Items& out, uint64_t slab) {
    if (root == comm_layout.rank()) {
      const Items result = combiner.ResultFor(out, slab);
      if (comm_layout.inter()) {
        builder.Receive(comm_layout.Remote(0), result.Take(slab));
      } else {
        ReduceLocally(combiner, root, combiner.Load(in, slab), result, slab);
      }
      builder.Wait();
      combiner.Store(result, out, slab);
      return;
    }
    const Items own = combiner.Load(in, slab);
    if (!comm_layout.inter()) {
      ReduceLocally(combiner, root, own, own, slab);
      return;
    }
    const Items sum =
        comm_layout.rank() == 0 && comm_layout.size() > 1 ? combiner.Scratch(slab) : own;
    ReduceLocally(combiner, 0, own, sum, slab);
    builder.WaitForReceives();
    if (comm_layout.rank() == 0) builder.Send(root, sum.Take(slab));
  };
  ForEachSlab(builder, operation, input, output, count, builder.tuning().slab_bytes, reduce);
}

}  // namespace mpid::ops::coll
