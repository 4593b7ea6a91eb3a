// The order in which MPI_Allreduce combines short vectors in a team. Whoever has all the vectors at
// hand and needs no schedule follows it too, so that a floating-point result has the same bits
// whichever way it is made.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "ops/coll/cohort.h"
#include "ops/reduce/reduce.h"

namespace mpid::ops::coll {

// The first 2 * pairs members combine in pairs, and each pair or remaining member is a player. The
// players combine from left to right in aligned groups of 2^bits, and so do the groups.
class SumOrder {
 public:
  static constexpr uint64_t kMostBytes = 1024;

  // Otherwise the schedule uses recursive doubling.
  static bool UsesTree(const Team& team) { return team.size > 2 && team.limits->prefers_tree; }

  SumOrder() = default;
  explicit SumOrder(const Team& team)
      : bits_(UsesTree(team) ? team.limits->tree_bits : 1),
        players_(UsesTree(team)
                     ? team.size
                     : static_cast<int>(std::bit_floor(static_cast<unsigned>(team.size)))),
        pairs_(team.size - players_) {
    while (int64_t{1} << (top_shift_ + bits_) < players_) top_shift_ += bits_;
  }

  // For two members or more. vector(member) is `count` elements, of at most kMostBytes.
  template <typename Vector>
  void Sum(Reduction reduction, Vector vector, void* result, uint64_t count) const {
    if (pairs_ != 0 || top_shift_ != 0) [[unlikely]] {
      SumGroup(reduction, vector, 0, top_shift_ + bits_, result, count);
      return;
    }
    const void* sum = vector(0);
    for (int member = 1; member < players_; ++member, sum = result) {
      ops::Reduce(reduction, sum, vector(member), result, count);
    }
  }

 private:
  // Of up to 2^shift players from `first` on. Returns `room`, or one member's own vector.
  template <typename Vector>
  [[gnu::noinline]] const void* SumGroup(Reduction reduction, Vector vector, int first, int shift,
                                         void* room, uint64_t count) const {
    if (shift == 0) {
      if (first >= pairs_) return vector(first + pairs_);
      ops::Reduce(reduction, vector(2 * first), vector(2 * first + 1), room, count);
      return room;
    }
    alignas(std::max_align_t) std::array<std::byte, kMostBytes> spare;
    const int inner = shift - bits_;
    const int end = std::min(players_, first + (1 << shift));
    const void* sum = SumGroup(reduction, vector, first, inner, room, count);
    for (int next = first + (1 << inner); next < end; next += 1 << inner, sum = room) {
      ops::Reduce(reduction, sum, SumGroup(reduction, vector, next, inner, spare.data(), count),
                  room, count);
    }
    return sum;
  }

  int bits_ = 1;
  int players_ = 1;
  int pairs_ = 0;
  int top_shift_ = 0;  // The groups that combine last have 2^top_shift_ players each.
};

}  // namespace mpid::ops::coll
