// The engine with a thread for each rank and one for the worker, where ThreadSanitizer can see all
// who share the segment.
#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>
#include <tuple>
#include <vector>

#include "ops/engine/test_node.h"

namespace mpid::ops {
namespace {

constexpr uint32_t kRanks = 3;
constexpr int kRounds = 150;
constexpr int kWindow = 4;

// Both ends work out the same. Its size is anything up to 512 KiB.
std::vector<uint32_t> MessageOf(uint32_t sender, int number) {
  std::minstd_rand random(1 + number * kRanks + sender);
  random.discard(3);
  const uint64_t most = uint64_t{1} << random() % 18;
  std::vector<uint32_t> words(random() % most);
  for (uint32_t& word : words) word = random();
  return words;
}

Buffer BufferOf(const std::vector<uint32_t>& words) {
  return Buffer::InRank(words.data(), words.size() * sizeof(uint32_t));
}

// Whether the worker does it all; whether ranks stay away from what they have posted.
class EngineTest : public testing::TestWithParam<std::tuple<bool, bool>> {
 protected:
  void PassRoundRing(uint32_t self) {
    TestNode::Rank& rank = node_.rank(self);
    const uint32_t before = (self + kRanks - 1) % kRanks;
    const std::span operations(rank.pool.NewArray<Operation>(2 * kWindow), 2 * kWindow);
    const auto done = [operations] {
      return std::all_of(operations.begin(), operations.end(), std::mem_fn(&Operation::IsDone));
    };
    for (int round = 0; round < kRounds; ++round) {
      std::array<std::vector<uint32_t>, kWindow> sent;
      std::array<std::vector<uint32_t>, kWindow> expected;
      std::array<std::vector<uint32_t>, kWindow> received;
      for (int at = 0; at < kWindow; ++at) {
        sent[at] = MessageOf(self, round * kWindow + at);
        expected[at] = MessageOf(before, round * kWindow + at);
        received[at].resize(expected[at].size());
        operations[2 * at].PrepareSend(node_.process((self + 1) % kRanks),
                                       {.source = static_cast<int32_t>(self)}, BufferOf(sent[at]),
                                       /*synchronous=*/at == 1);
        operations[2 * at + 1].PrepareReceive({.tag = kAnyTag, .source = kAnySource},
                                              BufferOf(received[at]));
      }
      for (Operation& operation : operations) rank.driver.Post(operation);
      if (std::get<1>(GetParam()) && (round + self) % 2 == 0) {
        while (!done()) std::this_thread::yield();
      }
      rank.driver.WaitUntil(done);
      EXPECT_TRUE(received == expected) << "rank " << self << ", round " << round;
    }
  }

  TestNode node_{kRanks, {.daemon_progress = std::get<0>(GetParam()), .crowded = true}};
};

TEST_P(EngineTest, MessagesOfAllSizesArriveWholeAndInOrder) {
  const std::jthread worker([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      node_.worker().AdoptAbandoned(/*hurried=*/false);
      if (!node_.worker().Serve()) std::this_thread::yield();
    }
  });
  std::array<std::jthread, kRanks> ranks;
  for (uint32_t self = 0; self < kRanks; ++self) {
    ranks[self] = std::jthread([this, self] { PassRoundRing(self); });
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, EngineTest, testing::Combine(testing::Bool(), testing::Bool()));

}  // namespace
}  // namespace mpid::ops
