// Groups a node's ranks level by level: those that share a cache, then a NUMA domain, then the
// node. A group is a run of consecutive members, so a sum keeps their order.
//
//   member  0 1 2 3 4 5 6 7 8 9 a b
//   cache   0 0 0 1 1 1 2 2 2 3 3 3     level 1  [0 1 2] [3 4 5] [6 7 8] [9 a b]
//   NUMA    0 0 0 0 0 0 1 1 1 1 1 1     level 2  [0       3    ] [6       9    ]
//                                       level 3  [0               6            ]    (width 3)
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "ops/profile.h"

namespace mpid::ops::coll {

class Hierarchy {
 public:
  // A group joins at most `width` of the level below.
  Hierarchy(std::span<const Domain> domains, int width);

  // The first member and the end of the group that holds `member`, at a level from 1 on.
  std::pair<int, int> GroupOf(int member, int level) const {
    const std::vector<int>& starts = levels_[std::min<size_t>(level, levels_.size()) - 1];
    const auto end = std::ranges::upper_bound(starts, member);
    return {end[-1], *end};
  }
  // The first member of each group at level 1, and then the size.
  std::span<const int> lowest() const { return levels_[0]; }

 private:
  std::vector<std::vector<int>> levels_;  // The first member of each group, and then the size.
};

}  // namespace mpid::ops::coll
