#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <thread>
#include <vector>

#include "shm/clock.h"
#include "shm/doorbell.h"
#include "shm/home.h"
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

std::vector<int> UsableCpus() {
  cpu_set_t given;
  EXPECT_EQ(sched_getaffinity(0, sizeof given, &given), 0);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &given)) cpus.push_back(cpu);
  }
  return cpus;
}

// The kernel may move a process again at any time, though hardly ever at once.
constexpr int kTries = 20;

TEST(HomeTest, TakesNeighboursToOneCpuAndLeavesThemUnbound) {
  const std::vector<int> cpus = UsableCpus();
  if (cpus.size() < 2) GTEST_SKIP() << "it needs two CPUs";
  const auto processes = static_cast<uint32_t>(3 * cpus.size());
  for (uint32_t place = 0; place < processes; ++place) {
    int arrivals = 0;
    for (int i = 0; i < kTries; ++i) {
      Home((place + 3) % processes, processes).Return();
      Home(place, processes).Return();
      arrivals += sched_getcpu() == cpus[place / 3] ? 1 : 0;
    }
    EXPECT_GT(arrivals, kTries / 2) << "place " << place;
  }
  EXPECT_EQ(UsableCpus(), cpus);
}

}  // namespace
}  // namespace mpid::shm
