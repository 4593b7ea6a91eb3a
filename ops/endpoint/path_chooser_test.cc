#include "ops/endpoint/path_chooser.h"

#include <gtest/gtest.h>

namespace mpid::ops {
namespace {

constexpr uint64_t kBytes = 64 << 10;

uint64_t now = 0;

// The mean nanoseconds of so many transfers. A time of 0 means that sharing is not possible.
double Transfer(PathChooser& chooser, int times, uint64_t stream, uint64_t direct,
                uint64_t shared = 0) {
  uint64_t total = 0;
  for (int i = 0; i < times; ++i) {
    const Path path = chooser.Choose(kBytes, shared != 0);
    const uint64_t nanoseconds = std::array{stream, direct, shared}.at(static_cast<size_t>(path));
    EXPECT_NE(nanoseconds, 0);
    chooser.Report(kBytes, path, now, now + nanoseconds);
    now += nanoseconds;
    total += nanoseconds;
  }
  return static_cast<double>(total) / times;
}

PathChooser BrokenIn() {
  PathChooser chooser;
  EXPECT_EQ(chooser.Choose(1 << 20, false), Path::kStream);
  return chooser;
}

TEST(PathChooser, DoesNotJudgeAStreamByTheNewPagesOfItsQueue) {
  PathChooser chooser;
  Transfer(chooser, 14, 100'000, 1000);
  Transfer(chooser, 16, 500, 1000);
  EXPECT_EQ(Transfer(chooser, 20, 500, 1000), 500);
}

TEST(PathChooser, BreaksAQueueInWithOneMebibyte) {
  PathChooser chooser;
  EXPECT_EQ(Transfer(chooser, 16, 8000, 1000), 8000);
  EXPECT_EQ(Transfer(chooser, 8, 8000, 1000), 1000);
}

TEST(PathChooser, TrialsCostLittleHoweverSlowTheOtherPathIs) {
  for (const uint64_t slower : {1100U, 2000U, 8000U}) {
    PathChooser streaming;
    PathChooser copying = BrokenIn();
    EXPECT_LT(Transfer(streaming, 5000, 1000, slower), 1030);
    EXPECT_LT(Transfer(copying, 5000, slower, 1000), 1030);
  }
}

TEST(PathChooser, SoonTriesAgainAPathThatWasSlowAtFirst) {
  PathChooser chooser = BrokenIn();
  Transfer(chooser, 8, 1000, 9000);
  Transfer(chooser, 8, 1000, 700);
  EXPECT_EQ(Transfer(chooser, 20, 1000, 700), 700);
}

TEST(PathChooser, KeepsToTheFastestOfThree) {
  for (std::array<uint64_t, 3> times{1000, 1500, 4000};;) {
    PathChooser chooser = BrokenIn();
    EXPECT_LT(Transfer(chooser, 5000, times[0], times[1], times[2]), 1030);
    if (!std::ranges::next_permutation(times).found) break;
  }
}

TEST(PathChooser, DoesWithoutSharingWhereThatIsNotPossible) {
  PathChooser chooser;
  for (int i = 0; i < 500; ++i) {
    Transfer(chooser, 1 + i % 3, 3000, 1000, 500);
    Transfer(chooser, 1, 3000, 1000);
  }
  EXPECT_LT(Transfer(chooser, 1000, 3000, 1000), 1030);
}

TEST(PathChooser, FindsThatTheOtherPathHasBecomeFaster) {
  PathChooser chooser;
  Transfer(chooser, 100, 1'000'000, 1000);
  Transfer(chooser, 1100, 500, 1000);
  EXPECT_LT(Transfer(chooser, 1000, 500, 1000), 520);
}

TEST(PathChooser, SoonLeavesAPathThatHasBecomeSlower) {
  PathChooser chooser;
  Transfer(chooser, 100, 500, 1000);
  Transfer(chooser, 10, 4000, 1000);
  EXPECT_LT(Transfer(chooser, 1000, 4000, 1000), 1030);
}

TEST(PathChooser, FavoursAStreamOnlyOnceItHasBeatenACopyOfThatSize) {
  PathChooser chooser = BrokenIn();
  Transfer(chooser, 1, 500, 1000);
  EXPECT_FALSE(chooser.FavoursStream(kBytes));
  Transfer(chooser, 10, 500, 1000);
  EXPECT_TRUE(chooser.FavoursStream(kBytes));
  EXPECT_FALSE(chooser.FavoursStream(kBytes / 4));
  Transfer(chooser, 20, 4000, 1000);
  EXPECT_FALSE(chooser.FavoursStream(kBytes));
}

TEST(PathChooser, FollowsACrossingMessageUnlessThatIsTwiceAsSlow) {
  const auto count_followed = [](uint64_t stream, uint64_t direct, Path opposite) {
    PathChooser chooser = BrokenIn();
    Transfer(chooser, 20, stream, direct);
    int followed = 0;
    for (int i = 0; i < 1000; ++i) {
      const Path path = chooser.Choose(kBytes, false, opposite);
      const uint64_t began = std::exchange(now, now + (path == Path::kStream ? stream : direct));
      chooser.Report(kBytes, path, began, now);
      followed += path == opposite ? 1 : 0;
    }
    return followed;
  };
  EXPECT_GT(count_followed(1000, 1900, Path::kDirect), 950);
  EXPECT_GT(count_followed(1900, 1000, Path::kStream), 950);
  EXPECT_LT(count_followed(1000, 2100, Path::kDirect), 50);
  EXPECT_LT(count_followed(2100, 1000, Path::kStream), 50);
}

TEST(PathChooser, AStreamIsNotBlamedForWaitingBehindOthers) {
  PathChooser chooser;
  std::array<Path, 64> window{};
  for (int round = 0; round < 10; ++round) {
    const uint64_t posted = now;
    for (Path& path : window) path = chooser.Choose(kBytes, false);
    // Copies are made on the spot, and streams arrive afterwards.
    for (auto left = std::count(window.begin(), window.end(), Path::kDirect); left > 0; --left) {
      chooser.Report(kBytes, Path::kDirect, now, now + 1000);
      now += 1000;
    }
    for (auto left = std::count(window.begin(), window.end(), Path::kStream); left > 0; --left) {
      chooser.Report(kBytes, Path::kStream, posted, now += 500);
    }
  }
  EXPECT_GE(std::count(window.begin(), window.end(), Path::kStream), 60);
}

TEST(PathChooser, JudgesASeriesOfStreamsByItsMeanAndNotItsQuickest) {
  PathChooser chooser = BrokenIn();
  Transfer(chooser, 20, 500, 1000);
  const uint64_t posted = now;
  for (int i = 0; i < 32; ++i) {
    chooser.Report(kBytes, Path::kStream, posted, now += i % 4 == 3 ? 300 : 1900);
  }
  EXPECT_FALSE(chooser.FavoursStream(kBytes));
}

}  // namespace
}  // namespace mpid::ops
