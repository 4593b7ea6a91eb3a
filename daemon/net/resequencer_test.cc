#include "daemon/net/resequencer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

namespace mpid::daemon {
namespace {

TEST(ResequencerTest, DeliversEachItemOnceAndAsSoonAsAllBeforeItHaveCome) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::vector<uint64_t> numbers(1 + seed % 40);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::shuffle(numbers.begin(), numbers.end(), std::mt19937(seed));
    Resequencer<uint64_t> resequencer;
    std::vector<bool> has_come(numbers.size());
    int64_t delivered = 0;
    const auto deliver = [&delivered](uint64_t item) { EXPECT_EQ(item, delivered++); };
    for (const uint64_t number : numbers) {
      if (resequencer.IsDue(number)) {
        deliver(number);
        resequencer.Advance(deliver);
      } else {
        resequencer.Keep(number, number);
      }
      has_come[number] = true;
      ASSERT_EQ(delivered, std::find(has_come.begin(), has_come.end(), false) - has_come.begin());
    }
    EXPECT_TRUE(resequencer.TakeAll().empty());
  }
}

}  // namespace
}  // namespace mpid::daemon
