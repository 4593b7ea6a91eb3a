#include "shm/clock.h"

#include <gtest/gtest.h>

namespace mpid::shm {
namespace {

TEST(RoughClock, NeverGoesBackAndKeepsNearTheKernelsClock) {
  constexpr uint64_t kError = 100'000;
  RoughClock clock;
  uint64_t latest = 0;
  for (const uint64_t end = MonotonicNanoseconds() + 200 * kError; latest < end;) {
    const uint64_t before = MonotonicNanoseconds();
    const uint64_t now = clock.Now();
    ASSERT_GE(now, latest);
    ASSERT_GE(now + kError, before);
    ASSERT_LE(now, MonotonicNanoseconds() + kError);
    latest = now;
  }
}

}  // namespace
}  // namespace mpid::shm
