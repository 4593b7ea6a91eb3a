#include "shm/free_ranges.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace mpid::shm {
namespace {

TEST(FreeRanges, RefusesOnlyWhenNoRunIsLongEnoughAndGivesNothingTwice) {
  constexpr uint64_t kAll = 500;
  FreeRanges ranges;
  ranges.Give({0, kAll});
  std::vector<bool> taken(kAll);
  std::vector<FreeRanges::Range> held;
  const auto mark = [&taken](FreeRanges::Range range, bool as) {
    for (uint64_t at = range.start; at < range.end(); ++at) {
      ASSERT_NE(taken.at(at), as);
      taken[at] = as;
    }
  };
  std::minstd_rand random(20);
  for (int step = 0; step < 20000; ++step) {
    const uint64_t length = 1 + random() % 60;
    if (!held.empty() && random() % 5 < 2) {
      std::swap(held[random() % held.size()], held.back());
      mark(held.back(), false);
      ranges.Give(held.back());
      held.pop_back();
    } else if (const auto start = ranges.Take(length)) {
      mark(held.emplace_back(FreeRanges::Range{*start, length}), true);
    } else {
      ASSERT_TRUE(std::search_n(taken.begin(), taken.end(), length, false) == taken.end());
    }
  }
  for (const FreeRanges::Range range : held) ranges.Give(range);
  EXPECT_EQ(ranges.Take(kAll), 0U);
}

}  // namespace
}  // namespace mpid::shm
