#include "ops/coll/hierarchy.h"

#include <numeric>

namespace mpid::ops::coll {
namespace {

// Joins neighbouring groups that are no further apart than `reach`, as evenly as `width` allows.
std::vector<int> Join(const std::vector<int>& starts, std::span<const Domain> domains,
                      Distance reach, int width) {
  const int groups = static_cast<int>(starts.size()) - 1;
  std::vector<int> joined;
  for (int first = 0, end = 0; first < groups; first = end) {
    while (end < groups && DistanceBetween(domains[starts[first]], domains[starts[end]]) <= reach)
      ++end;
    const int parts = (end - first + width - 1) / width;
    for (int part = 0; part < parts; ++part)
      joined.push_back(starts[first + part * (end - first) / parts]);
  }
  joined.push_back(starts.back());
  return joined;
}

}  // namespace

Hierarchy::Hierarchy(std::span<const Domain> domains, int width) {
  std::vector<int> starts(domains.size() + 1);
  std::iota(starts.begin(), starts.end(), 0);
  for (const Distance reach : {Distance::kCache, Distance::kNuma, Distance::kNode}) {
    // A further level costs more than a few distant members in one group.
    if (std::ssize(starts) - 1 <= width) break;
    for (;;) {
      std::vector<int> joined = Join(starts, domains, reach, width);
      if (joined == starts) break;
      starts = levels_.emplace_back(std::move(joined));
    }
  }
  levels_.push_back({0, starts.back()});
}

}  // namespace mpid::ops::coll
