#include "ops/endpoint/protocol_timer.h"

#include <gtest/gtest.h>

namespace mpid::ops {
namespace {

constexpr uint64_t kBytes = 64 << 10;

uint64_t now = 0;

// The mean nanoseconds of so many transfers.
double Transfer(ProtocolTimer& timer, int times, uint64_t pipeline, uint64_t cma) {
  uint64_t total = 0;
  for (int i = 0; i < times; ++i) {
    const Protocol protocol = timer.Suggest(kBytes);
    const uint64_t nanoseconds = protocol == Protocol::kPipeline ? pipeline : cma;
    timer.Report(kBytes, protocol, now, now + nanoseconds);
    now += nanoseconds;
    total += nanoseconds;
  }
  return static_cast<double>(total) / times;
}

ProtocolTimer BrokenIn() {
  ProtocolTimer timer;
  EXPECT_EQ(timer.Suggest(1 << 20), Protocol::kPipeline);
  return timer;
}

TEST(ProtocolTimer, DoesNotJudgeAPipelineByTheNewPagesOfItsQueue) {
  ProtocolTimer timer;
  Transfer(timer, 14, 100'000, 1000);
  Transfer(timer, 16, 500, 1000);
  EXPECT_EQ(Transfer(timer, 20, 500, 1000), 500);
}

TEST(ProtocolTimer, BreaksAQueueInWithOneMebibyte) {
  ProtocolTimer timer;
  EXPECT_EQ(Transfer(timer, 16, 8000, 1000), 8000);
  EXPECT_EQ(Transfer(timer, 8, 8000, 1000), 1000);
}

TEST(ProtocolTimer, TrialsCostLittleHoweverSlowTheOtherProtocolIs) {
  for (const uint64_t slower : {1100U, 2000U, 8000U}) {
    ProtocolTimer pipelining;
    ProtocolTimer copying = BrokenIn();
    EXPECT_LT(Transfer(pipelining, 5000, 1000, slower), 1030);
    EXPECT_LT(Transfer(copying, 5000, slower, 1000), 1030);
  }
}

TEST(ProtocolTimer, SoonTriesAgainAProtocolThatWasSlowAtFirst) {
  ProtocolTimer timer = BrokenIn();
  Transfer(timer, 8, 1000, 9000);
  Transfer(timer, 8, 1000, 700);
  EXPECT_EQ(Transfer(timer, 20, 1000, 700), 700);
}

TEST(ProtocolTimer, FindsThatTheOtherProtocolHasBecomeFaster) {
  ProtocolTimer timer;
  Transfer(timer, 100, 1'000'000, 1000);
  Transfer(timer, 1100, 500, 1000);
  EXPECT_LT(Transfer(timer, 1000, 500, 1000), 520);
}

TEST(ProtocolTimer, SoonLeavesAProtocolThatHasBecomeSlower) {
  ProtocolTimer timer;
  Transfer(timer, 100, 500, 1000);
  Transfer(timer, 10, 4000, 1000);
  EXPECT_LT(Transfer(timer, 1000, 4000, 1000), 1030);
}

TEST(ProtocolTimer, EachOrderOfSizeIsJudgedByItself) {
  ProtocolTimer timer = BrokenIn();
  Transfer(timer, 20, 500, 1000);
  for (int i = 0; i < 20; ++i) {
    const Protocol protocol = timer.Suggest(kBytes / 4);
    const uint64_t began = std::exchange(now, now + (protocol == Protocol::kPipeline ? 500 : 200));
    timer.Report(kBytes / 4, protocol, began, now);
  }
  EXPECT_EQ(timer.Suggest(kBytes), Protocol::kPipeline);
  EXPECT_EQ(timer.Suggest(kBytes / 4), Protocol::kCma);
}

TEST(ProtocolTimer, APipelineIsNotBlamedForWaitingBehindOthers) {
  ProtocolTimer timer;
  std::array<Protocol, 64> window{};
  for (int round = 0; round < 10; ++round) {
    const uint64_t posted = now;
    for (Protocol& protocol : window) protocol = timer.Suggest(kBytes);
    // Copies are made on the spot, and pipelines arrive afterwards.
    for (auto left = std::count(window.begin(), window.end(), Protocol::kCma); left > 0; --left) {
      timer.Report(kBytes, Protocol::kCma, now, now + 1000);
      now += 1000;
    }
    for (auto left = std::count(window.begin(), window.end(), Protocol::kPipeline); left > 0;
         --left) {
      timer.Report(kBytes, Protocol::kPipeline, posted, now += 500);
    }
  }
  EXPECT_GE(std::count(window.begin(), window.end(), Protocol::kPipeline), 60);
}

TEST(ProtocolTimer, JudgesASeriesOfPipelinesByItsMeanAndNotItsQuickest) {
  ProtocolTimer timer = BrokenIn();
  Transfer(timer, 20, 500, 1000);
  const uint64_t posted = now;
  for (int i = 0; i < 32; ++i) {
    timer.Report(kBytes, Protocol::kPipeline, posted, now += i % 4 == 3 ? 300 : 1900);
  }
  EXPECT_EQ(timer.Suggest(kBytes), Protocol::kCma);
}

}  // namespace
}  // namespace mpid::ops
