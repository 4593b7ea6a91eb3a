#include "ops/endpoint/path_chooser.h"

#include <gtest/gtest.h>

namespace mpid::ops {
namespace {

constexpr uint64_t kBytes = 64 << 10;

uint64_t now = 0;

// The mean nanoseconds of so many transfers.
double Transfer(PathChooser& chooser, int times, uint64_t stream, uint64_t direct) {
  uint64_t total = 0;
  for (int i = 0; i < times; ++i) {
    const Path path = chooser.Choose(kBytes);
    const uint64_t nanoseconds = path == Path::kStream ? stream : direct;
    chooser.Report(kBytes, path, now, now + nanoseconds);
    now += nanoseconds;
    total += nanoseconds;
  }
  return static_cast<double>(total) / times;
}

TEST(PathChooser, TrialsCostLittleHoweverSlowTheOtherPathIs) {
  for (const uint64_t slower : {1100U, 2000U, 8000U}) {
    PathChooser streaming;
    PathChooser copying;
    EXPECT_LT(Transfer(streaming, 5000, 1000, slower), 1030);
    EXPECT_LT(Transfer(copying, 5000, slower, 1000), 1030);
  }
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

TEST(PathChooser, AStreamIsNotBlamedForWaitingBehindOthers) {
  PathChooser chooser;
  std::array<Path, 64> window{};
  for (int round = 0; round < 10; ++round) {
    const uint64_t posted = now;
    for (Path& path : window) path = chooser.Choose(kBytes);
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

}  // namespace
}  // namespace mpid::ops
