// One member's view of a k-nomial tree whose subtrees are ranges of consecutive members, whatever
// the root. So a reduction keeps the order of ranks, and a gather needs no rotation.
//
// At each level, 2^bits aligned ranges merge into one. The root heads the ranges that hold it, and
// the lowest member heads any other. With 7 members, root 2 and 1 bit:
//
//   [0  1] [2  3] [4  5] [6]       0 <- 1    2 <- 3    4 <- 5
//   [0      2   ] [4      6]       2 <- 0    4 <- 6
//   [       2      4       ]       2 <- 4
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/coll/cohort.h"

namespace mpid::ops::coll {

class Tree {
 public:
  // A member and those below it: from `first` up to `end`.
  struct Branch {
    int head;
    int first;
    int end;
  };

  Tree(const Team& team, int root) : Tree(team, root, team.limits->tree_bits) {}
  Tree(const Team& team, int root, int bits)
      : size_(team.size), self_(team.self), root_(root), bits_(bits) {
    while (int64_t{1} << height_ < size_ && Range(self_, height_ + bits_).head == self_) {
      height_ += bits_;
    }
  }

  bool is_root() const { return self_ == root_; }
  int parent() const { return Range(self_, height_ + bits_).head; }
  Branch own() const { return Range(self_, height_); }

  // Each child's branch adjoins what this member and the earlier children cover.
  template <typename Visit>
  void ForEachChildUpward(Visit visit) const {
    for (int shift = 0; shift < height_; shift += bits_) VisitLevel(shift, visit);
  }
  // The largest branches come first.
  template <typename Visit>
  void ForEachChildDownward(Visit visit) const {
    for (int shift = height_ - bits_; shift >= 0; shift -= bits_) VisitLevel(shift, visit);
  }

 private:
  // The aligned range of 2^shift members that holds `member`.
  Branch Range(int member, int shift) const {
    const auto first = static_cast<int>(int64_t{member} >> shift << shift);
    const auto end = static_cast<int>(std::min<int64_t>(size_, first + (int64_t{1} << shift)));
    return {first <= root_ && root_ < end ? root_ : first, first, end};
  }

  template <typename Visit>
  void VisitLevel(int shift, Visit& visit) const {
    const Branch own = Range(self_, shift);
    const Branch merged = Range(self_, shift + bits_);
    for (Branch left = own; left.first > merged.first;) {
      left = Range(left.first - 1, shift);
      visit(left);
    }
    for (Branch right = own; right.end < merged.end;) {
      right = Range(right.end, shift);
      visit(right);
    }
  }

  int size_;
  int self_;
  int root_;
  int bits_;
  int height_ = 0;  // This member heads a range of 2^height_.
};

}  // namespace mpid::ops::coll
