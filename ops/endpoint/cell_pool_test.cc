#include "ops/endpoint/cell_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "shm/segment.h"

namespace mpid::ops {
namespace {

class CellPoolTest : public testing::Test {
 protected:
  static constexpr uint64_t kFragment = tuning::kNetwork.fragment;

  CellPoolTest() { cells_.Open(memory_, 8 * kFragment); }

  std::vector<Cell*> TakeAll() {
    std::vector<Cell*> taken;
    while (Cell* cell = cells_.TryTake(memory_, kFragment)) taken.push_back(cell);
    return taken;
  }

  std::unique_ptr<shm::Segment> segment_ = shm::Segment::Create({1 << 30, 1 << 20});
  shm::Pool memory_;
  CellPool& cells_ = *memory_.New<CellPool>();
};

TEST_F(CellPoolTest, CellsNeverOverlapAndAllTheRoomComesBack) {
  std::mt19937 random(1);
  std::vector<std::pair<Cell*, std::byte>> taken;
  const auto give_back = [&](size_t index) {
    const auto [cell, mark] = taken[index];
    ASSERT_EQ(std::count(cell->room(), cell->room() + cell->bytes, mark), cell->bytes);
    random() % 2 == 0 ? cells_.Free(memory_, *cell) : static_cast<void>(cell->Return());
    taken.erase(taken.begin() + static_cast<ptrdiff_t>(index));
  };
  for (int i = 0; i < 3000; ++i) {
    const uint64_t bytes = 1 + random() % (kFragment >> random() % 4);
    Cell* cell = cells_.TryTake(memory_, bytes);
    ASSERT_TRUE(cell == nullptr || cells_.IsInArena(*cell));
    if (cell == nullptr) cell = &cells_.Spill(memory_, bytes);
    std::fill_n(cell->room(), bytes, taken.emplace_back(cell, static_cast<std::byte>(i)).second);
    if (taken.size() > 20 + random() % 20) give_back(random() % taken.size());
  }
  EXPECT_GT(cells_.spilled(), 0);
  while (!taken.empty()) give_back(0);

  EXPECT_EQ(TakeAll().size(), 8);
  EXPECT_EQ(cells_.spilled(), 0);
}

TEST_F(CellPoolTest, OnlyTheFirstReturnAfterARefusalAsksToWakeTheOwner) {
  const std::vector<Cell*> taken = TakeAll();
  EXPECT_FALSE(taken[0]->Return());
  EXPECT_EQ(cells_.TakeOrAsk(memory_, kFragment), taken[0]);

  EXPECT_EQ(cells_.TakeOrAsk(memory_, kFragment), nullptr);

  EXPECT_TRUE(taken[1]->Return());
  EXPECT_FALSE(taken[2]->Return());
}

}  // namespace
}  // namespace mpid::ops
