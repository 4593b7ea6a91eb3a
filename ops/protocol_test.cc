#include "ops/protocol.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace mpid::ops {
namespace {

using enum Protocol;

Protocol First(const SendFacts& send) { return ChooseProtocol({}, {}, send); }
Protocol Second(const SendFacts& send, const ReceiveFacts& receive) {
  return ChooseProtocol({}, {}, send, &receive);
}

TEST(ChooseProtocol, SendsAreEagerUpToTheSizesThatTheManualStates) {
  EXPECT_EQ(First({16 << 10}), kEager);
  EXPECT_EQ(First({(16 << 10) + 1}), kRendezvous);
  EXPECT_EQ(First({64 << 10, Distance::kNetwork}), kEager);
  EXPECT_EQ(First({(64 << 10) + 1, Distance::kNetwork}), kRendezvous);
  EXPECT_EQ(First({.bytes = 64 << 10, .contiguous = false, .sender = Sender::kGoesOn}), kEager);
  EXPECT_EQ(First({.bytes = 64 << 10, .contiguous = false}), kRendezvous);
  EXPECT_EQ(First({.bytes = 0, .sender = Sender::kSynchronous}), kRendezvous);
}

TEST(ChooseProtocol, TimingDecidesOnlyWhileTheSenderIsThereToFillAPipeline) {
  EXPECT_EQ(Second({1 << 20}, {.quicker = kPipeline}), kPipeline);
  EXPECT_EQ(Second({1 << 20}, {.quicker = kCma}), kSharedCma);
  EXPECT_EQ(Second({1 << 20}, {.in_exchange = true, .quicker = kCma}), kCma);
  EXPECT_EQ(Second({1 << 20}, {.sender = ReceiveFacts::SenderIs::kAway, .quicker = kPipeline}),
            kSharedCma);
}

TEST(ChooseProtocol, NeverChoosesWhatCannotWork) {
  std::mt19937_64 random(1);
  const std::vector<std::optional<Protocol>> settings{{}, kEager, kPipeline, kCma, kSharedCma};
  const auto coin = [&random] { return random() % 2 == 0; };
  for (int round = 0; round < 100'000; ++round) {
    const SendFacts send{uint64_t{1} << random() % 32,
                         static_cast<Distance>(random() % 5),
                         coin(),
                         coin(),
                         static_cast<Sender>(random() % 4),
                         coin(),
                         coin()};
    const ReceiveFacts receive{coin(),
                               coin(),
                               coin(),
                               coin(),
                               coin(),
                               coin(),
                               coin(),
                               static_cast<ReceiveFacts::SenderIs>(random() % 3),
                               coin() ? kCma : kPipeline};
    const std::optional<Protocol>& forced = settings[random() % settings.size()];

    const Protocol chosen = ChooseProtocol({coin(), coin()}, forced, send, &receive);

    ASSERT_TRUE(chosen != kEager && chosen != kRendezvous);
    ASSERT_TRUE(chosen == kPipeline || send.distance != Distance::kNetwork);
    if (chosen == kCma || chosen == kSharedCma) {
      ASSERT_TRUE(receive.by_rank && receive.has_cma && send.contiguous && !send.in_segment);
    }
    ASSERT_TRUE(chosen != kSharedCma || (receive.contiguous && !receive.reduces));
    ASSERT_TRUE(chosen != kInPlace || send.contiguous || (receive.contiguous && !receive.reduces));
  }
}

}  // namespace
}  // namespace mpid::ops
