#include "daemon/net/gateway.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "daemon/net/frame.h"
#include "daemon/net/lanes.h"
#include "daemon/net/recording_transport.h"
#include "ops/engine/test_node.h"

namespace mpid::daemon {
namespace {

const uint64_t kSecondNode = LaneId{1, 0}.peer();

// The first of three nodes, each of which has two ranks.
class GatewayTest : public testing::Test {
 protected:
  void Send(uint32_t from, uint32_t to, int tag) {
    ASSERT_TRUE(node_.rank(from).driver.TrySend(node_.process(to), {.tag = tag, .source = 0},
                                                ops::Buffer::InRank(&tag, sizeof tag),
                                                ops::Sender::kWaits));
  }
  void Connect() {
    gateway_.SetAddresses(
        std::make_shared<Gateway::Addresses>(Gateway::Addresses{{"here"}, {"there"}, {"far"}}));
  }
  static std::vector<int64_t> TagsIn(std::span<const std::byte> batch) {
    std::vector<int64_t> tags;
    while (!batch.empty()) {
      const Frame frame = TakeFrame(batch);
      int tag = 0;
      std::memcpy(&tag, frame.body.last(sizeof tag).data(), sizeof tag);
      tags.push_back(tag);
    }
    return tags;
  }
  // What this node has sent, as if rank 2 had sent it to `to`.
  Batch TurnedRound(ops::ProcessId to) {
    Batch turned;
    for (std::span<const std::byte> rest = sent_.at(0).second; !rest.empty();) {
      const Frame frame = TakeFrame(rest);
      AppendFrame({node_.process(2), to, frame.kind, frame.body}, turned);
    }
    return turned;
  }

  ops::TestNode node_{{0, 0, 1, 1, 2, 2}, {}};
  Sent sent_;
  Lent lent_;
  TransportOptions link_;
  Gateway gateway_{node_.rank(0).driver.site(),
                   0,
                   [this](TransportOptions options) {
                     link_ = std::move(options);
                     return std::make_unique<RecordingTransport>(sent_, lent_);
                   },
                   {},
                   {}};
};

TEST_F(GatewayTest, RecordsWaitForTheAddressesAndThenLeaveInOneBatchForEachNode) {
  Send(0, 2, 10);
  Send(0, 5, 11);
  Send(1, 3, 12);
  gateway_.Progress();
  EXPECT_TRUE(sent_.empty());

  Connect();
  gateway_.Progress();

  std::ranges::sort(sent_);
  ASSERT_EQ(sent_.size(), 2);
  EXPECT_EQ(sent_[0].first, 1);
  EXPECT_EQ(TagsIn(sent_[0].second).size(), 2);
  EXPECT_EQ(TagsIn(sent_[1].second), std::vector<int64_t>{11});
}

TEST_F(GatewayTest, ALongRunIsCutIntoBatchesAndKeepsItsOrder) {
  Connect();
  std::vector<int64_t> expected(10'000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int64_t tag : expected) Send(0, 2, static_cast<int>(tag));
  for (int round = 0; round < 100 && gateway_.Progress(); ++round) continue;

  std::vector<int64_t> tags;
  for (const auto& [node, batch] : sent_)
    std::ranges::copy(TagsIn(batch), std::back_inserter(tags));
  EXPECT_GT(sent_.size(), 1);
  EXPECT_EQ(tags, expected);
}

TEST_F(GatewayTest, WhatArrivesMatchesAReceiveAndAStrayIsDropped) {
  Connect();
  Send(0, 2, 42);
  gateway_.Progress();
  ops::TestNode::Rank& rank = node_.rank(1);
  int value = 0;
  auto& receive = *rank.pool.New<ops::Operation>();
  receive.PrepareReceive({.tag = 42, .source = 0}, ops::Buffer::InRank(&value, sizeof value));
  rank.driver.Post(receive);

  link_.on_batch(kSecondNode, TurnedRound(node_.process(4)));
  link_.on_batch(kSecondNode, TurnedRound({77, 1}));
  EXPECT_FALSE(rank.driver.Test([&] { return receive.IsDone(); }));
  link_.on_batch(kSecondNode, TurnedRound(node_.process(1)));

  EXPECT_TRUE(rank.driver.Test([&] { return receive.IsDone(); }));
  EXPECT_EQ(value, 42);
}

TEST_F(GatewayTest, ALongRecordLeavesFromItsCellAndIsReadWhereItArrives) {
  Connect();
  std::vector<int> out(10'000);
  std::iota(out.begin(), out.end(), 3);
  const uint64_t bytes = out.size() * sizeof(int);
  ASSERT_TRUE(node_.rank(0).driver.TrySend(node_.process(2), {.tag = 7, .source = 0},
                                           ops::Buffer::InRank(out.data(), bytes),
                                           ops::Sender::kWaits));
  gateway_.Progress();
  ASSERT_EQ(lent_.size(), 1);
  EXPECT_TRUE(sent_.empty());
  const Block block = lent_[0].second;
  EXPECT_EQ(block.arena.data(), node_.rank(0).driver.endpoint().cells.arena().data());

  const Block room = link_.blocks.find_room(block.bytes.size(), /*must=*/false);
  std::ranges::copy(block.bytes, room.bytes.begin());
  const Label label{std::bit_cast<uint64_t>(node_.process(2)),
                    std::bit_cast<uint64_t>(node_.process(1))};
  link_.blocks.on_arrival(kSecondNode, &label, room.bytes);
  ops::TestNode::Rank& rank = node_.rank(1);
  std::vector<int> in(out.size());
  auto& receive = *rank.pool.New<ops::Operation>();
  receive.PrepareReceive({.tag = 7, .source = 0}, ops::Buffer::InRank(in.data(), bytes));
  rank.driver.Post(receive);

  EXPECT_TRUE(rank.driver.Test([&] { return receive.IsDone(); }));
  EXPECT_EQ(in, out);
  EXPECT_EQ(link_.blocks.find_room(block.bytes.size(), /*must=*/false).bytes.data(),
            room.bytes.data());
}

TEST_F(GatewayTest, ASpillServesTheNextOneAndIsGivenBackOnceNoneFollows) {
  Connect();
  gateway_.Progress();
  constexpr size_t kBytes = 200'000;
  while (!link_.blocks.find_room(kBytes, /*must=*/false).bytes.empty()) continue;
  const auto spill_and_drop = [this] {
    const Block room = link_.blocks.find_room(kBytes, /*must=*/true);
    EXPECT_TRUE(room.arena.empty());
    link_.blocks.on_arrival(kSecondNode, nullptr, room.bytes);
    return room.bytes.data();
  };

  const std::byte* first = spill_and_drop();
  EXPECT_EQ(spill_and_drop(), first);
  EXPECT_EQ(gateway_.spills(), 2);
  ASSERT_TRUE(gateway_.inbound().has_spilled());

  while (gateway_.inbound().has_spilled()) gateway_.Progress();
}

TEST_F(GatewayTest, ABlockThatIsNoRecordIsRefused) {
  Connect();
  gateway_.Progress();
  const Block room = link_.blocks.find_room(20'000, /*must=*/true);
  std::ranges::fill(room.bytes, std::byte{0xff});
  const Label label{};

  EXPECT_THROW(link_.blocks.on_arrival(kSecondNode, &label, room.bytes), std::runtime_error);
  EXPECT_THROW(link_.blocks.find_room(1, /*must=*/true), std::runtime_error);
}

TEST_F(GatewayTest, ATruncatedFrameIsRefused) {
  Connect();
  Send(0, 2, 1);
  gateway_.Progress();
  Batch batch = TurnedRound(node_.process(1));
  batch.pop_back();

  EXPECT_THROW(link_.on_batch(kSecondNode, batch), std::runtime_error);
}

TEST_F(GatewayTest, ARecordIsRefusedUnlessItsSenderIsAtTheNodeThatItCameFrom) {
  Connect();
  Send(0, 2, 1);
  gateway_.Progress();
  const Batch from_rank_2 = TurnedRound(node_.process(1));

  for (const LaneId lane : {LaneId{2, 0}, LaneId{0, 0}, LaneId{1, 1}, LaneId{3, 0}}) {
    EXPECT_THROW(link_.on_batch(lane.peer(), from_rank_2), std::runtime_error);
  }
  EXPECT_THROW(link_.on_batch(kSecondNode, sent_.at(0).second), std::runtime_error);
}

TEST_F(GatewayTest, NothingGoesToASeveredNode) {
  Connect();
  gateway_.Sever(1);
  Send(0, 2, 1);
  Send(0, 4, 2);
  gateway_.Progress();

  ASSERT_EQ(sent_.size(), 1);
  EXPECT_EQ(sent_[0].first, 2);
}

}  // namespace
}  // namespace mpid::daemon
