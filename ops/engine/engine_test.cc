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

std::jthread StartWorker(TestNode& node) {
  return std::jthread([&node](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      node.worker().AdoptAbandoned(/*hurried=*/false);
      if (!node.worker().Serve()) std::this_thread::yield();
    }
  });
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

  TestNode node_{kRanks,
                 {.daemon_progress = std::get<0>(GetParam()), .profile = {.shares_cores = true}}};
};

TEST_P(EngineTest, MessagesOfAllSizesArriveWholeAndInOrder) {
  const std::jthread worker = StartWorker(node_);
  std::array<std::jthread, kRanks> ranks;
  for (uint32_t self = 0; self < kRanks; ++self) {
    ranks[self] = std::jthread([this, self] { PassRoundRing(self); });
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, EngineTest, testing::Combine(testing::Bool(), testing::Bool()));

TEST(DaemonModeTest, AWaitingRankWritesSmallPiecesItselfAndMayLeaveHalfWay) {
  constexpr uint32_t kWords = 40000;
  TestNode node(1, {.daemon_progress = true, .profile = {.shares_cores = true}});
  const std::jthread worker = StartWorker(node);
  TestNode::Rank& rank = node.rank(0);
  const auto* every_other = rank.pool.New<Layout>(Layout{
      .root = {.stride = 8, .item_bytes = 4}, .data_upper = 4, .block_bytes = sizeof(Layout)});
  Operation& send = *rank.pool.New<Operation>();
  Operation& receive = *rank.pool.New<Operation>();
  const auto done = [&] { return send.IsDone() && receive.IsDone(); };
  const Tally& rank_tasks = rank.driver.endpoint().rank_tasks_done;
  for (uint32_t round = 1; round <= 20; ++round) {
    const std::vector<uint32_t> sent(kWords, round);
    std::vector<uint32_t> received(size_t{2} * kWords);
    send.PrepareSend(node.process(0), {.source = 0}, BufferOf(sent), false);
    receive.PrepareReceive(
        {.source = 0}, Buffer::InRank(received.data(), send.buffer.bytes, shm::RefTo(every_other)));
    const uint64_t before = rank_tasks.value();
    rank.driver.Post(send);
    rank.driver.Post(receive);
    rank.driver.WaitUntil([&] { return done() || rank_tasks.value() != before; });
    while (!done()) std::this_thread::yield();
    for (uint32_t i = 0; i < received.size(); ++i) ASSERT_EQ(received[i], i % 2 == 0 ? round : 0);
  }
  EXPECT_GT(rank_tasks.value(), 0);
}

}  // namespace
}  // namespace mpid::ops
