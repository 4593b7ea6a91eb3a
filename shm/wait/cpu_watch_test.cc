#include "shm/wait/cpu_watch.h"

#include <gtest/gtest.h>

namespace mpid::shm {
namespace {

constexpr uint64_t kMicrosecond = 1000;

class CpuWatchTest : public testing::Test {
 protected:
  // Returns the time at which the turn ended.
  uint64_t TakeTurn(uint64_t microseconds) {
    watch_.CheckIn(now_ += microseconds * kMicrosecond);
    return now_;
  }
  void TakeShortTurns() {
    for (int turn = 0; turn < 30; ++turn) TakeTurn(700);
  }

  CpuWatch watch_;
  uint64_t now_ = 1'000'000'000;
};

TEST_F(CpuWatchTest, ManyTurnsInMpiAreNoGapHoweverLongTheyTakeTogether) {
  const uint64_t yielded = TakeTurn(0);
  TakeShortTurns();
  EXPECT_FALSE(watch_.HadGapSince(yielded));
}

TEST_F(CpuWatchTest, ATimeSliceThatOneRankSeesLostCountsForAllWhoWaited) {
  const uint64_t first = TakeTurn(0);
  const uint64_t second = TakeTurn(10);
  TakeTurn(2000);
  TakeShortTurns();
  EXPECT_TRUE(watch_.HadGapSince(first));
  EXPECT_TRUE(watch_.HadGapSince(second));
}

TEST_F(CpuWatchTest, AGapDoesNotCountForALaterYieldEvenByAClockThatIsBehind) {
  TakeTurn(0);
  const uint64_t yielded = TakeTurn(4000) - 100 * kMicrosecond;
  watch_.CheckIn(yielded);
  TakeShortTurns();
  EXPECT_FALSE(watch_.HadGapSince(yielded));
}

}  // namespace
}  // namespace mpid::shm
