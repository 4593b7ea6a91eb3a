// MPI_Reduce: inside each node, then between the leaders. Short vectors go up a tree. Long ones
// are reduce-scattered, and the parts gathered.
#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

void ReduceByParts(Combiner& combiner, const Team& team, int root, const Items& input,
                   const Items& result, uint64_t count) {
  Builder& builder = combiner.builder();
  const Cuts cuts = Cuts::Even(count, team.size);
  // A flat tree copies each part only once.
  const Tree tree(team, root,
                  team.on_node ? builder.tuning().crowded_node.tree_bits : team.limits->tree_bits);
  const Row parts = tree.is_root() ? Row{result, cuts} : BranchRow(combiner, tree, cuts);
  ReduceScatterIn(combiner, team, {input, cuts}, parts.At(team.self));
  builder.Wait();
  GatherIn(builder, team, tree, parts[team.self], parts);
}

}  // namespace

bool SplitsReduction(const Combiner& combiner, const Team& team, uint64_t count) {
  const Tuning& tuning = combiner.builder().tuning();
  const uint64_t least = team.size == 2 && team.on_node
                             ? tuning.split_pair_bytes
                             : tuning.SplitReduceBytes(*team.limits, team.size);
  return combiner.Bytes(count) >= least && count >= static_cast<uint64_t>(team.size) &&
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
    ReduceByParts(combiner, team, root, input, result, count);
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
  const Cohort& cohort = combiner.builder().cohort();
  if (!ReducesByNode(combiner)) {
    ReduceIn(combiner, cohort.Everyone(), root, input, result, count);
    return;
  }
  const Levels levels = cohort.LevelsFor(root);
  const Items sum = ReduceOnNode(combiner, levels, input, count);
  if (levels.leads()) ReduceIn(combiner, levels.leaders, levels.root, sum, result, count);
}

void ReduceAcross(Combiner& combiner, const Items& input, const Items& result, uint64_t count) {
  Builder& builder = combiner.builder();
  const Cohort& cohort = builder.cohort();
  const Items sum = cohort.rank() == 0 && cohort.size() > 1 ? combiner.Scratch(count) : input;
  ReduceLocally(combiner, 0, input, sum, count);
  builder.Wait();
  if (cohort.rank() != 0) return;
  builder.Send(cohort.Remote(0), sum.Take(count));
  builder.Receive(cohort.Remote(0), result.Take(count));
  builder.WaitForReceives();
}

void Reduce(Builder& builder, const Operation& operation, const Items& input, const Items& output,
            uint64_t count, int root) {
  const Cohort& cohort = builder.cohort();
  const auto reduce = [&](Combiner& combiner, const Items& in, const Items& out, uint64_t slab) {
    if (root == cohort.rank()) {
      const Items result = combiner.ResultFor(out, slab);
      if (cohort.inter()) {
        builder.Receive(cohort.Remote(0), result.Take(slab));
      } else {
        ReduceLocally(combiner, root, combiner.Load(in, slab), result, slab);
      }
      builder.Wait();
      combiner.Store(result, out, slab);
      return;
    }
    const Items own = combiner.Load(in, slab);
    if (!cohort.inter()) {
      ReduceLocally(combiner, root, own, own, slab);
      return;
    }
    const Items sum = cohort.rank() == 0 && cohort.size() > 1 ? combiner.Scratch(slab) : own;
    ReduceLocally(combiner, 0, own, sum, slab);
    builder.WaitForReceives();
    if (cohort.rank() == 0) builder.Send(root, sum.Take(slab));
  };
  ForEachSlab(builder, operation, input, output, count, builder.tuning().slab_bytes, reduce);
}

}  // namespace mpid::ops::coll
