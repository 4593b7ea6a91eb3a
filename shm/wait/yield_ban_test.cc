#include "shm/wait/yield_ban.h"

#include <gtest/gtest.h>

namespace mpid::shm {
namespace {

constexpr uint64_t kMicrosecond = 1000;
constexpr uint64_t kSlice = 4000 * kMicrosecond;
constexpr uint64_t kSecond = 1'000'000'000;

class YieldBanTest : public testing::Test {
 protected:
  // Waits at intervals for a second, where each yield loses a time slice. Returns the time lost.
  uint64_t WaitBesideWork(uint64_t interval) {
    uint64_t lost = 0;
    for (const uint64_t end = now_ + kSecond; now_ < end; now_ += interval) {
      if (ban_.Forbids(now_)) continue;
      ban_.NoteSlowYield(now_, now_ + kSlice);
      now_ += kSlice;
      lost += kSlice;
    }
    return lost;
  }
  int CountForbiddenWaits(uint64_t interval) {
    int waits = 0;
    for (; ban_.Forbids(now_); now_ += interval) ++waits;
    return waits;
  }

  YieldBan ban_;
  uint64_t now_ = 1000 * kSecond;
};

TEST_F(YieldBanTest, LittleTimeIsLostToAProcessThatKeepsComputing) {
  for (const uint64_t microseconds : {10, 100, 1000}) {
    EXPECT_LT(WaitBesideWork(microseconds * kMicrosecond), kSecond / 20) << microseconds;
  }
}

TEST_F(YieldBanTest, AFewLongWaitsDoNotBanManyShortOnes) {
  WaitBesideWork(kSlice);
  const int forbidden = CountForbiddenWaits(10 * kMicrosecond);
  EXPECT_GT(forbidden, 0);
  EXPECT_LT(forbidden, 400);
}

TEST_F(YieldBanTest, ASlowYieldLongAfterOthersGetsAShortBan) {
  WaitBesideWork(10 * kMicrosecond);
  now_ += 10 * kSecond;
  ban_.NoteSlowYield(now_, now_ + kSlice);
  EXPECT_TRUE(ban_.Forbids(now_ + kSlice));
  EXPECT_FALSE(ban_.Forbids(now_ + 2 * kSlice));
}

}  // namespace
}  // namespace mpid::shm
