// A long reduction on a node of several groups. Each group first reduce-scatters the vector among
// its own members, so most of the data never leaves its cache. Those who then hold the same part in
// every group form a lane, which finishes that part.
//
//   group     [0 1 2] [3 4 5] [6 7 8 9]
//   its part   a b c   a b c   a b c -        lanes: {0 3 6}, {1 4 7}, {2 5 8}
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ops/coll/comm_layout.h"
#include "ops/coll/row.h"

namespace mpid::ops::coll {

class Lanes {
 public:
  // As many as the smallest group has members. With fewer than two there is nothing to gain.
  static int CountIn(const Team& team) {
    if (team.hierarchy == nullptr) return 0;
    const std::span<const int> starts = team.hierarchy->lowest();
    int least = team.size;
    for (size_t group = 1; group < starts.size(); ++group)
      least = std::min(least, starts[group] - starts[group - 1]);
    return least;
  }

  Lanes(const Team& team, uint64_t count)
      : team_(team),
        starts_(team.hierarchy->lowest()),
        own_(GroupOf(team.self)),
        cuts_(Cuts::Even(count, CountIn(team))) {
    if (own_count() == 0) return;
    for (const int start : starts_.first(starts_.size() - 1))
      ranks_.push_back(team.Rank(start + PlaceOf(team.self)));
  }

  int GroupOf(int member) const {
    return static_cast<int>(std::ranges::upper_bound(starts_, member) - starts_.begin()) - 1;
  }
  int PlaceOf(int member) const { return member - starts_[GroupOf(member)]; }

  // By place in a group.
  const Cuts& cuts() const { return cuts_; }
  uint64_t own_count() const { return cuts_.Count(PlaceOf(team_.self)); }

  Team group() const {
    return {.size = starts_[own_ + 1] - starts_[own_],
            .self = PlaceOf(team_.self),
            .limits = team_.limits,
            .first = team_.first + starts_[own_],
            .ranks = team_.ranks};
  }
  // By group. Only for a member that has a part.
  Team lane() const {
    return {.size = static_cast<int>(ranks_.size()),
            .self = own_,
            .limits = team_.limits,
            .ranks = ranks_.data()};
  }

 private:
  const Team& team_;
  std::span<const int> starts_;
  int own_;
  Cuts cuts_;
  std::vector<int> ranks_;
};

}  // namespace mpid::ops::coll
