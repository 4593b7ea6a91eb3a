#include "ops/coll/tree.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace mpid::ops::coll {
namespace {

int cores_in_cache = 0;
int cores_in_numa = 0;

Domain DomainOf(ProcessId process) {
  const auto rank = static_cast<int>(process.rank);
  return {rank / cores_in_numa, rank / cores_in_cache};
}

CommLayout OneNode(int size, int rank) {
  const Roster world{size, nullptr, [](const void*, int each) {
                       return ProcessId{0, static_cast<uint32_t>(each)};
                     }};
  return {world, {}, rank, {[](ProcessId) { return 0U; }, false, DomainOf}};
}

// How many of the tree's edges stay in a cache, stay in a NUMA domain, and leave that.
std::array<int, 3> EdgesOf(int size, int root) {
  std::array<int, 3> edges{};
  for (int rank = 0; rank < size; ++rank) {
    const CommLayout comm_layout = OneNode(size, rank);
    const Tree tree(comm_layout.Everyone(), root);
    if (tree.is_root()) continue;
    ++edges.at(static_cast<size_t>(DistanceBetween(DomainOf(comm_layout.Process(rank)),
                                                   DomainOf(comm_layout.Process(tree.parent())))));
  }
  return edges;
}

TEST(Tree, EntersEachCacheAndEachNumaDomainOnceFromAnyRoot) {
  cores_in_cache = 6;
  cores_in_numa = 96;
  for (const int root : {0, 7, 191})
    EXPECT_EQ(EdgesOf(192, root), (std::array{160, 30, 1})) << root;

  cores_in_cache = cores_in_numa = 56;
  EXPECT_EQ(EdgesOf(112, 3), (std::array{110, 0, 1}));
}

TEST(Tree, GroupsAreNarrowAndFewAtAnyRankCountAndAgreeWithTheEdges) {
  cores_in_cache = 8;
  cores_in_numa = 32;
  for (int size = 2; size <= 300; size += size < 70 ? 1 : 23) {
    for (int rank = 0; rank < size; ++rank) {
      const CommLayout comm_layout = OneNode(size, rank);
      const Tree tree(comm_layout.Everyone(), 0);
      const std::vector<Tree::Group> groups = tree.Groups();
      std::vector<int> led;
      std::vector<int> children;
      for (const Tree::Group& group : groups) {
        ASSERT_LE(group.heads.size(), 8);
        if (group.heads[0] == rank)
          led.insert(led.end(), group.heads.begin() + 1, group.heads.end());
      }
      tree.ForEachChildUpward([&](Tree::Branch child) { children.push_back(child.head); });

      ASSERT_LE(groups.size(), 4);
      ASSERT_EQ(led, children);
      ASSERT_EQ(groups.back().heads[0], tree.is_root() ? 0 : tree.parent());
    }
  }
}

}  // namespace
}  // namespace mpid::ops::coll
