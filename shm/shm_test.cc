#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "shm/clock.h"
#include "shm/doorbell.h"
#include "shm/inbox.h"
#include "shm/pool.h"
#include "shm/queue.h"
#include "shm/segment.h"

namespace mpid::shm {
namespace {

class ShmTest : public testing::Test {
 protected:
  static uint64_t BackedBytes() {
    struct stat status {};
    fstat(Segment::Current().fds()[0], &status);
    return static_cast<uint64_t>(status.st_blocks) * 512;
  }

 private:
  std::unique_ptr<Segment> segment_ = Segment::Create({1 << 30, 1 << 20});
};

TEST_F(ShmTest, LiveBlocksAreAlignedAndNeverOverlap) {
  Pool pool;
  std::mt19937_64 random(1);
  std::map<std::byte*, uint64_t> live;
  for (int i = 0; i < 5000; ++i) {
    if (live.size() > 100) {
      const auto victim = std::next(live.begin(), static_cast<int64_t>(random() % live.size()));
      pool.Free(victim->first, victim->second);
      live.erase(victim);
    }
    const uint64_t bytes = random() % (uint64_t{1} << random() % 21);
    auto* block = static_cast<std::byte*>(pool.Allocate(bytes));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % kCacheLine, 0U);
    const auto [place, fresh] = live.emplace(block, bytes);
    ASSERT_TRUE(fresh);
    ASSERT_TRUE(std::next(place) == live.end() || block + bytes <= std::next(place)->first);
    ASSERT_TRUE(place == live.begin() ||
                std::prev(place)->first + std::prev(place)->second <= block);
  }
}

TEST_F(ShmTest, AHugeBlockGoesBackToTheSystemAndCanBeUsedAgain) {
  constexpr uint64_t kBytes = uint64_t{96} << 20;
  Pool pool;
  void* block = pool.Allocate(kBytes);
  EXPECT_GE(BackedBytes(), kBytes);
  pool.Free(block, kBytes);
  EXPECT_LT(BackedBytes(), uint64_t{1} << 20);
  EXPECT_EQ(pool.Allocate(kBytes), block);
  EXPECT_GE(BackedBytes(), kBytes);
}

TEST_F(ShmTest, LargeBlocksThatWereFreedServeAnyOwnerAndSize) {
  std::array<Pool, 4> pools;
  for (uint64_t bytes = 1 << 20; bytes < 100 << 20; bytes += bytes / 5) {
    for (Pool& pool : pools) pool.Free(pool.Allocate(bytes), bytes);
  }
  EXPECT_LE(BackedBytes(), uint64_t{129} << 20);
  EXPECT_LT(Segment::Current().size(), uint64_t{512} << 20);
}

TEST_F(ShmTest, ALedgerLeavesAloneWhatItsPoolHasGivenBack) {
  constexpr uint64_t kBytes = uint64_t{40} << 20;
  Pool other;
  Ledger& ledger = *other.New<Ledger>();
  Pool ending;
  ending.RecordIn(ledger);
  void* given_back = ending.Allocate(kBytes);
  ending.Free(given_back, kBytes);
  auto* taken = static_cast<char*>(other.Allocate(kBytes));
  ASSERT_EQ(taken, given_back);
  taken[0] = 1;
  ending.Allocate(kBytes);

  ledger.ReleaseAll();

  EXPECT_EQ(taken[0], 1);
  EXPECT_LT(BackedBytes(), kBytes + (1 << 20));
}

TEST_F(ShmTest, SmallBlocksThatWereFreedJoinAndServeAnyOwnerAndSize) {
  std::mt19937_64 random(1);
  for (const uint64_t bytes : {64, 320, 5000, 70'000}) {
    Pool pool;
    std::vector<void*> blocks((uint64_t{48} << 20) / bytes);
    for (void*& block : blocks) block = pool.Allocate(bytes);
    std::ranges::shuffle(blocks, random);
    auto* survivor = static_cast<char*>(blocks.back());
    std::memset(survivor, 7, bytes);
    for (void* block : std::span(blocks).first(blocks.size() - 1)) pool.Free(block, bytes);
    pool.GiveBack();

    EXPECT_LT(BackedBytes(), uint64_t{2} << 20) << bytes;
    EXPECT_EQ(std::count(survivor, survivor + bytes, 7), bytes);
  }
  EXPECT_LT(Segment::Current().size(), uint64_t{100} << 20);
}

TEST_F(ShmTest, APoolCutsOtherSizesFromWhatItKeepsBeforeItGrows) {
  Pool pool;
  for (uint64_t bytes = 64; bytes < 100'000; bytes += bytes / 4) {
    std::vector<void*> blocks((uint64_t{1} << 20) / bytes);
    for (void*& block : blocks) block = pool.Allocate(bytes);
    for (void* block : blocks) pool.Free(block, bytes);
  }
  EXPECT_LT(BackedBytes(), uint64_t{3} << 20);
}

TEST_F(ShmTest, TheEngineHasAReserveThatTheProgramCannotTake) {
  Pool program(Use::kProgram);
  Pool engine;
  EXPECT_THROW(program.Allocate(uint64_t{600} << 20), SegmentError);
  EXPECT_FALSE(Segment::Current().IsTight());

  void* block = engine.Allocate(uint64_t{160} << 20);
  EXPECT_TRUE(Segment::Current().IsTight());
  EXPECT_THROW(program.Allocate(uint64_t{384} << 20), SegmentError);
  engine.Free(block, uint64_t{160} << 20);

  EXPECT_FALSE(Segment::Current().IsTight());
}

TEST_F(ShmTest, AFullSegmentIsAnErrorThatLosesNothing) {
  Pool pool;
  EXPECT_THROW(pool.Allocate(uint64_t{2} << 30), SegmentError);
  EXPECT_THROW(pool.Allocate(UINT64_MAX), SegmentError);
  EXPECT_NE(pool.Allocate(1 << 20), nullptr);
}

TEST(SegmentTest, OneOfAnotherLayoutIsRefusedWithBothVersionsNamed) {
  std::unique_ptr<Segment> made = Segment::Create({1 << 20, 1 << 20});
  const Segment::Keys keys = made->keys();
  const std::array kept = {UniqueFd(dup(made->fds()[0])), UniqueFd(dup(made->fds()[1]))};
  made.reset();
  const auto map = [&] {
    std::vector<UniqueFd> fds;
    fds.reserve(kept.size());
    for (const UniqueFd& fd : kept) fds.emplace_back(dup(fd.get()));
    Segment::Map(keys, fds, {});
  };
  EXPECT_NO_THROW(map());
  const uint32_t other = 77;
  ASSERT_EQ(pwrite(kept[0].get(), &other, sizeof other, /*offset=*/4), 4);
  EXPECT_THAT(map,
              testing::ThrowsMessage<SegmentError>(testing::HasSubstr(
                  "layout 77 but this library needs layout " + std::to_string(kLayoutVersion))));
}

// Its bytes are not zero, so a stale one would pass for the start of a record.
void Write(Queue& queue, Pool& pool, uint64_t size, uint8_t kind) {
  std::memset(queue.Reserve(pool, size) + sizeof(Record), kind, size - sizeof(Record));
  queue.Publish(kind, size);
}

bool IsWhole(const Record& record) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(&record);
  return std::all_of(bytes + sizeof(Record), bytes + record.size(),
                     [&record](uint8_t byte) { return byte == record.kind(); });
}

TEST_F(ShmTest, AQueueThatIsReadStaysSmallAndShowsNoStaleRecord) {
  Pool pool;
  Queue& queue = *pool.New<Queue>();
  std::mt19937_64 random(2);
  for (int i = 0; i < 20000; ++i) {
    const uint64_t size = sizeof(Record) + random() % (uint64_t{1} << random() % 15);
    Write(queue, pool, size, 1 + i % 254);
    if (random() % 2 == 0) queue.PrepareNext(size);
    const Record* record = queue.Front();
    ASSERT_TRUE(record != nullptr && record->size() == size && IsWhole(*record));
    queue.Pop(*record);
    ASSERT_EQ(queue.Front(), nullptr);
  }
  EXPECT_LT(BackedBytes(), uint64_t{1} << 20);
}

TEST_F(ShmTest, ARecordThatIsAbandonedHalfWrittenIsNeverSeen) {
  Pool pool;
  Queue& queue = *pool.New<Queue>();
  for (int i = 0; i < 1000; ++i) {
    std::memset(queue.Reserve(pool, 500) + sizeof(Record), 7, 496);
    Write(queue, pool, 8, 1);
    queue.PrepareNext(8);
    queue.Pop(*queue.Front());
    ASSERT_EQ(queue.Front(), nullptr);
  }
}

TEST_F(ShmTest, ASleepingReaderGetsEveryWritersRecordsInOrder) {
  constexpr int kWriters = 24;  // More than are polled.
  constexpr int kRecords = 2000;
  struct CountedLane : Lane {
    int received = 0;
  };
  Pool pool;
  Inbox& inbox = *pool.New<Inbox>();
  Doorbell& bell = *pool.New<Doorbell>();
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&inbox, &bell] {
      Pool own;
      Lane& lane = *own.New<CountedLane>();
      for (int i = 0; i < kRecords; ++i) {
        Write(lane.queue, own, 8 + i % 300, 1 + i % 254);
        inbox.Announce(lane);
        bell.Ring();
        if (i % 16 == 0) std::this_thread::yield();
      }
    });
  }
  int received = 0;
  const auto check = [&received](Lane& lane, const Record& record) {
    EXPECT_EQ(record.kind(), 1 + static_cast<CountedLane&>(lane).received++ % 254);
    EXPECT_TRUE(IsWhole(record));
    ++received;
  };
  while (received < kWriters * kRecords) {
    if (inbox.Poll(check)) continue;
    const uint32_t ticket = bell.Arm();
    if (inbox.Empty()) bell.Sleep(ticket);
  }
  EXPECT_TRUE(inbox.Empty());
}

}  // namespace
}  // namespace mpid::shm
