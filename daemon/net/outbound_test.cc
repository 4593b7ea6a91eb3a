#include "daemon/net/outbound.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <vector>

namespace mpid::daemon {
namespace {

using ops::RecordKind;

// Each record is known by its number. The link takes a parcel or a batch for each unit of `room_`.
class OutboundTest : public testing::Test, Outbound::Wires {
 protected:
  struct Left {
    uint32_t sender;
    uint64_t number;
    bool is_fragment;
  };

  void AddShort(uint32_t sender, size_t bytes = 64) {
    std::vector<std::byte> body(bytes);
    std::memcpy(body.data(), &added_, sizeof added_);
    ++added_;
    outbound_.Add(1, Frame{{0, sender}, {0, 99}, RecordKind::kEager, body});
  }
  void AddCell(uint32_t sender, RecordKind kind) {
    ops::Cell& cell = cells_.emplace_back().cell;
    cell = {.bytes = added_++, .from = {0, sender}, .to = {0, 99}};
    cell.record().Stamp(static_cast<uint8_t>(kind), 64);
    outbound_.Add(1, cell);
  }
  void Drain() {
    room_ = 1 << 30;
    outbound_.Flush();
  }

  int room_ = 1;
  uint64_t added_ = 0;
  std::vector<Left> left_;
  Outbound outbound_{*this};

 private:
  struct CellWithRoom {
    ops::Cell cell;
    std::array<std::byte, 64> room;
  };

  bool HasRoom(uint32_t /*node*/) const override { return room_ > 0; }
  void Send(uint32_t /*node*/, Batch& batch) override {
    for (std::span<const std::byte> rest = batch; !rest.empty();) {
      const Frame frame = TakeFrame(rest);
      Left& left = left_.emplace_back(Left{frame.from.rank});
      std::memcpy(&left.number, frame.body.data(), sizeof left.number);
    }
    room_ = std::max(0, room_ - 1);
    batch.clear();
  }
  void Lend(uint32_t node, Batch& before, ops::Cell& cell) override {
    Send(node, before);
    left_.push_back({cell.from.rank, cell.bytes,
                     cell.record().kind() == static_cast<uint8_t>(RecordKind::kData)});
  }

  std::deque<CellWithRoom> cells_;
};

TEST_F(OutboundTest, AShortRecordPassesFragmentsOnABusyLinkEvenThoseOfItsOwnSender) {
  for (int i = 0; i < 10; ++i) AddCell(0, RecordKind::kData);
  AddShort(1);
  AddShort(0);
  outbound_.Flush();

  ASSERT_EQ(left_.size(), 3);
  EXPECT_EQ(left_[1].number, 10);
  EXPECT_EQ(left_[2].number, 11);
}

TEST_F(OutboundTest, AFloodOfShortRecordsWaitsForItsTurn) {
  AddCell(0, RecordKind::kData);
  for (int i = 0; i < 1000; ++i) AddShort(1, 1024);
  outbound_.Flush();

  EXPECT_EQ(left_.size(), 1 + tuning::kLargestBatched / 1024);
  Drain();
  EXPECT_EQ(left_.size(), added_);
}

TEST_F(OutboundTest, SendersTakeTurnsHoweverMuchOneHasQueued) {
  for (int i = 0; i < 50; ++i) AddCell(0, RecordKind::kData);
  for (int i = 0; i < 6; ++i) AddCell(1 + i / 3, RecordKind::kData);
  Drain();

  for (uint32_t turn = 0; turn < 9; ++turn) EXPECT_EQ(left_.at(1 + turn).sender, turn % 3);
}

TEST_F(OutboundTest, HasteningSendsAllOfOneSenderAndNothingOfAnother) {
  for (int i = 0; i < 9; ++i) AddCell(i % 2, RecordKind::kEager);
  outbound_.Hasten([](ops::ProcessId sender) { return sender.rank == 1; });

  EXPECT_EQ(left_.size(), 5);
  EXPECT_EQ(std::ranges::count(left_, 1, &Left::sender), 4);
}

TEST_F(OutboundTest, EverythingLeavesOnceAndOnlyFragmentsAreEverPassed) {
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const uint32_t sender = random() % 4;
    switch (random() % 8) {
      case 0:
        AddCell(sender, RecordKind::kData);
        break;
      case 1:
        AddCell(sender, RecordKind::kEager);
        break;
      case 2:
        room_ += static_cast<int>(random() % 8);
        break;
      case 3:
        outbound_.Flush();
        break;
      default:
        AddShort(sender, 64 + random() % 8000);
    }
  }
  Drain();

  ASSERT_EQ(left_.size(), added_);
  std::map<uint32_t, uint64_t> after_ordered;
  std::map<uint32_t, uint64_t> after_fragment;
  for (const auto& [sender, number, is_fragment] : left_) {
    ASSERT_GE(number, (is_fragment ? after_fragment : after_ordered)[sender]);
    // Nor may a fragment have passed it.
    ASSERT_TRUE(is_fragment || number >= after_fragment[sender]);
    (is_fragment ? after_fragment : after_ordered)[sender] = number + 1;
  }
}

}  // namespace
}  // namespace mpid::daemon
