// One member's view of a k-nomial tree whose subtrees are ranges of consecutive members, whatever
// the root. So a reduction keeps the order of ranks, and a gather needs no rotation.
//
// At each level, 2^bits aligned ranges merge into one, or those that the team's hierarchy joins.
// The root heads the ranges that hold it, and the lowest member heads any other. With 7 members,
// root 2 and 1 bit:
//
//   [0  1] [2  3] [4  5] [6]       0 <- 1    2 <- 3    4 <- 5
//   [0      2   ] [4      6]       2 <- 0    4 <- 6
//   [       2      4       ]       2 <- 4
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "ops/coll/comm_layout.h"

namespace mpid::ops::coll {

class Tree {
 public:
  // A member and those below it: from `first` up to `end`.
  struct Branch {
    int head;
    int first;
    int end;
  };

  Tree(const Team& team, int root) : Tree(team, root, team.limits->tree_bits, team.hierarchy) {}
  Tree(const Team& team, int root, int bits, const Hierarchy* hierarchy = nullptr)
      : size_(team.size), self_(team.self), root_(root), bits_(bits), hierarchy_(hierarchy) {
    while (!HoldsAll(own()) && Range(self_, height_ + 1).head == self_) ++height_;
  }

  bool is_root() const { return self_ == root_; }
  int parent() const { return Range(self_, height_ + 1).head; }
  Branch own() const { return Range(self_, height_); }

  // Each child's branch adjoins what this member and the earlier children cover.
  template <typename Visit>
  void ForEachChildUpward(Visit visit) const {
    for (int level = 0; level < height_; ++level) VisitLevel(level, visit);
  }
  // The largest branches come first.
  template <typename Visit>
  void ForEachChildDownward(Visit visit) const {
    for (int level = height_ - 1; level >= 0; --level) VisitLevel(level, visit);
  }

  // The heads of the ranges that merge at one level, in order.
  struct Group {
    std::vector<int> heads;
    bool is_top = false;
  };
  // Those that this member is in, from the bottom. It heads all but perhaps the last.
  std::vector<Group> Groups() const {
    std::vector<Group> groups;
    for (int level = 0; level < height_ + (is_root() ? 0 : 1); ++level) {
      const Branch merged = Range(self_, level + 1);
      Group group{.is_top = HoldsAll(merged)};
      for (int next = merged.first; next < merged.end; next = Range(next, level).end) {
        group.heads.push_back(Range(next, level).head);
      }
      if (group.heads.size() > 1) groups.push_back(std::move(group));
    }
    return groups;
  }

 private:
  bool HoldsAll(const Branch& branch) const { return branch.end - branch.first == size_; }

  // The range that holds `member`. At level 0 that is the member alone.
  Branch Range(int member, int level) const {
    const int shift = hierarchy_ == nullptr ? level * bits_ : 0;
    auto first = static_cast<int>(int64_t{member} >> shift << shift);
    auto end = static_cast<int>(std::min<int64_t>(size_, first + (int64_t{1} << shift)));
    if (hierarchy_ != nullptr && level != 0)
      std::tie(first, end) = hierarchy_->GroupOf(member, level);
    return {first <= root_ && root_ < end ? root_ : first, first, end};
  }

  template <typename Visit>
  void VisitLevel(int level, Visit& visit) const {
    const Branch own = Range(self_, level);
    const Branch merged = Range(self_, level + 1);
    for (Branch left = own; left.first > merged.first;) {
      left = Range(left.first - 1, level);
      visit(left);
    }
    for (Branch right = own; right.end < merged.end;) {
      right = Range(right.end, level);
      visit(right);
    }
  }

  int size_;
  int self_;
  int root_;
  int bits_;
  const Hierarchy* hierarchy_;
  int height_ = 0;  // The level of the largest range that this member heads.
};

}  // namespace mpid::ops::coll
