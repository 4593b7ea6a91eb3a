// ranks: 4
// Concurrent atomics from the target itself, its node and other nodes must add up exactly, in every
// kind of window; and locks must exclude, and be granted in turn.
#include <algorithm>
#include <array>
#include <complex>
#include <numeric>
#include <vector>

#include "tests/mpi/windows.h"

namespace {

constexpr int kRounds = 300;
int rank;
int ranks;

struct Counters {
  int64_t tickets;
  int64_t swapped;
  int64_t guarded;
  std::array<double, 8> sums;
  std::complex<double> wide;  // Too wide for an atomic instruction.
  struct {
    double value;
    int index;
  } best;
  std::array<char, 9> misaligned;
  uint8_t bits;
};

int64_t Fetch(const TestWindow& window, int target, size_t offset) {
  int64_t value = 0;
  CHECK_OK(MPI_Fetch_and_op(nullptr, &value, MPI_INT64_T, target, window.At(target, offset),
                            MPI_NO_OP, window.win));
  CHECK_OK(MPI_Win_flush(target, window.win));
  return value;
}

void IncrementBySwapping(const TestWindow& window, int target) {
  const MPI_Aint at = window.At(target, offsetof(Counters, swapped));
  int64_t seen = Fetch(window, target, offsetof(Counters, swapped));
  for (int64_t expected = -1; expected != seen;) {
    expected = seen;
    const int64_t next = seen + 1;
    CHECK_OK(MPI_Compare_and_swap(&next, &expected, &seen, MPI_INT64_T, target, at, window.win));
    CHECK_OK(MPI_Win_flush_local(target, window.win));
  }
}

void AtomicsAddUp(const TestWindow& window, int target) {
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_vector(4, 1, 2, MPI_DOUBLE, &every_other));
  CHECK_OK(MPI_Type_commit(&every_other));
  const auto add = [&](const void* data, int count, MPI_Datatype type, size_t offset, MPI_Op op) {
    CHECK_OK(MPI_Accumulate(data, count, type, target, window.At(target, offset), count, type, op,
                            window.win));
  };
  const int64_t one = 1;
  const std::vector<double> ones(8, 1);
  const std::complex<double> step(1, -1);
  const decltype(Counters::best) own{rank == 1 ? 9.0 : 1.0, rank};
  const uint8_t bit = 1 << rank;
  std::vector<int64_t> tickets(kRounds);
  uint64_t seed = rank;
  CHECK_OK(MPI_Win_lock_all(0, window.win));
  for (int64_t& ticket : tickets) {
    CHECK_OK(MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, target, window.At(target, 0), MPI_SUM,
                              window.win));
    add(ones.data(), 8, MPI_DOUBLE, offsetof(Counters, sums), MPI_SUM);
    if (RandomBelow(&seed, 8) == 0) {
      CHECK_OK(MPI_Win_flush_all(window.win));
      IncrementBySwapping(window, target);
      add(ones.data(), 1, every_other, offsetof(Counters, sums), MPI_SUM);
      add(&step, 1, MPI_CXX_DOUBLE_COMPLEX, offsetof(Counters, wide), MPI_SUM);
      add(&one, 1, MPI_INT64_T, offsetof(Counters, misaligned) + 1, MPI_SUM);
      add(&own, 1, MPI_DOUBLE_INT, offsetof(Counters, best), MPI_MAXLOC);
      add(&bit, 1, MPI_UINT8_T, offsetof(Counters, bits), MPI_BOR);
      CHECK_OK(MPI_Win_flush_local_all(window.win));
    }
  }
  CHECK_OK(MPI_Win_unlock_all(window.win));
  CHECK_OK(MPI_Type_free(&every_other));

  // Accumulates from one origin take effect in order, and no ticket is given twice.
  CHECK(std::is_sorted(tickets.begin(), tickets.end()));
  std::vector<int64_t> all(tickets.size() * ranks);
  CHECK_OK(MPI_Allgather(tickets.data(), kRounds, MPI_INT64_T, all.data(), kRounds, MPI_INT64_T,
                         MPI_COMM_WORLD));
  std::sort(all.begin(), all.end());
  for (size_t i = 0; i < all.size(); ++i) CHECK_EQ(all[i], i);
  if (rank != target) return;

  int64_t extra = 0;
  for (int origin = 0; origin < ranks; ++origin) {
    seed = origin;
    for (int round = 0; round < kRounds; ++round) extra += RandomBelow(&seed, 8) == 0 ? 1 : 0;
  }
  const auto& counters = *reinterpret_cast<const Counters*>(window.base);
  int64_t misaligned = 0;
  std::copy_n(&counters.misaligned[1], sizeof misaligned, reinterpret_cast<char*>(&misaligned));
  CHECK_EQ(counters.swapped, extra);
  CHECK_EQ(misaligned, extra);
  CHECK(counters.wide == step * static_cast<double>(extra));
  for (int i = 0; i < 8; ++i)
    CHECK_EQ(counters.sums[i], kRounds * ranks + (i % 2 == 0 ? extra : 0));
  CHECK(counters.best.value == 9 && counters.best.index == 1);
  CHECK_EQ(counters.bits, (1 << ranks) - 1);
}

// In a new window, those from other nodes are not atomic until the target's own node joins in.
void LongAccumulatesAddUp() {
  constexpr int kCount = 30'000;
  constexpr int kTimes = 6;
  const std::vector<int64_t> ones(kCount, 1);
  for (int round = 0; round < 20; ++round) {
    const TestWindow window(MPI_WIN_FLAVOR_ALLOCATE, kCount * sizeof(int64_t));
    CHECK_OK(MPI_Win_lock_all(0, window.win));
    const auto* sums = reinterpret_cast<const int64_t*>(window.base);
    for (int time = 0; time < kTimes; ++time) {
      CHECK_OK(MPI_Accumulate(ones.data(), kCount, MPI_INT64_T, 0, 0, kCount, MPI_INT64_T, MPI_SUM,
                              window.win));
      CHECK_OK(MPI_Win_flush(0, window.win));
    }
    CHECK_OK(MPI_Win_unlock_all(window.win));
    CHECK_OK(MPI_Win_fence(0, window.win));
    if (rank == 0) CHECK_EQ(std::count(sums, sums + kCount, kTimes * ranks), kCount);
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
  }
}

void SmallOriginBuffersMayBeReusedAtOnce() {
  const TestWindow window(MPI_WIN_FLAVOR_CREATE, 20 * sizeof(int));
  std::array<int, 20> values{};
  CHECK_OK(MPI_Win_fence(0, window.win));
  for (int round = 1; round <= kRounds; ++round) {
    values.fill(round);
    CHECK_OK(MPI_Accumulate(values.data(), 20, MPI_INT, 0, 0, 20, MPI_INT, MPI_SUM, window.win));
  }
  CHECK_OK(MPI_Win_fence(0, window.win));
  std::memcpy(values.data(), window.base, sizeof values);
  for (const int value : values)
    CHECK_EQ(value, rank == 0 ? ranks * kRounds * (kRounds + 1) / 2 : 0);
}

// Long runs are updated in wider words than their elements, while others update single ones.
void LongAndShortAccumulatesMix() {
  constexpr int kCount = 5001;
  const TestWindow window(MPI_WIN_FLAVOR_ALLOCATE, (kCount + 2) * sizeof(int16_t));
  const std::vector<int16_t> ones(kCount, 1);
  std::vector<int16_t> old(kCount);
  CHECK_OK(MPI_Win_fence(0, window.win));
  for (int round = 0; round < kRounds; ++round) {
    CHECK_OK(MPI_Accumulate(ones.data(), kCount, MPI_INT16_T, 0, 2, kCount, MPI_INT16_T, MPI_SUM,
                            window.win));
    CHECK_OK(MPI_Accumulate(ones.data(), 1, MPI_INT16_T, 0, 2 + 2 * 100, 1, MPI_INT16_T, MPI_SUM,
                            window.win));
  }
  CHECK_OK(MPI_Win_fence(0, window.win));
  CHECK_OK(MPI_Get_accumulate(nullptr, 0, MPI_INT16_T, old.data(), kCount, MPI_INT16_T, 0, 4,
                              kCount, MPI_INT16_T, MPI_NO_OP, window.win));
  CHECK_OK(MPI_Win_fence(0, window.win));
  for (int i = 0; i < kCount; ++i)
    CHECK_EQ(old[i], (i == 99 ? 2 : i < kCount - 1 ? 1 : 0) * kRounds * ranks);
}

// A counter is odd only while its writer holds the lock.
void LocksExclude(const TestWindow& window) {
  constexpr size_t kAt = offsetof(Counters, guarded);
  for (int round = 0; round < 40; ++round) {
    const int target = (round + rank) % 2 * (ranks - 1);
    int64_t value = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win));
    CHECK_OK(MPI_Rget(&value, 1, MPI_INT64_T, target, window.At(target, kAt), 1, MPI_INT64_T,
                      window.win, &request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int half = 0; half < 2; ++half) {
      ++value;
      CHECK_OK(MPI_Put(&value, 1, MPI_INT64_T, target, window.At(target, kAt), 1, MPI_INT64_T,
                       window.win));
      CHECK_OK(MPI_Win_flush(target, window.win));
    }
    CHECK_OK(MPI_Win_unlock(target, window.win));
    CHECK_OK(MPI_Win_lock_all(0, window.win));
    CHECK_EQ(Fetch(window, target, kAt) % 2, 0);
    CHECK_OK(MPI_Win_unlock_all(window.win));
  }
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
  CHECK_EQ(Fetch(window, 0, kAt), 40 * ranks);
  CHECK_OK(MPI_Win_unlock(0, window.win));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
}

// The readers overlap, and go on until they see the write. If later ones could pass the writer
// that waits, it might never get its turn.
void ReadersDoNotStarveAWriter(const TestWindow& window) {
  constexpr size_t kAt = offsetof(Counters, guarded);
  for (int64_t value = 0; value != -1;) {
    CHECK_OK(MPI_Win_lock(rank == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window.win));
    if (rank == 1) {
      value = -1;
      CHECK_OK(MPI_Put(&value, 1, MPI_INT64_T, 0, window.At(0, kAt), 1, MPI_INT64_T, window.win));
    } else {
      for (int i = 0; i < 20; ++i) value = Fetch(window, 0, kAt);
    }
    CHECK_OK(MPI_Win_unlock(0, window.win));
  }
}

// Language bindings describe an empty buffer as bytes, whatever the operation and the other
// buffers.
void EmptyAccumulatesTakeAnyDatatype(const TestWindow& window) {
  const MPI_Win win = window.win;
  const MPI_Aint at = window.At(0, 0);
  int64_t value = 7;
  int64_t fetched = 9;
  CHECK_OK(MPI_Win_lock_all(0, win));
  for (const int target : {0, MPI_PROC_NULL}) {
    CHECK_OK(MPI_Accumulate(&value, 0, MPI_BYTE, target, at, 0, MPI_BYTE, MPI_SUM, win));
    CHECK_OK(MPI_Accumulate(&value, 0, MPI_BYTE, target, at, 1, MPI_INT, MPI_SUM, win));
    CHECK_OK(MPI_Get_accumulate(&value, 0, MPI_INT, &fetched, 1, MPI_INT, target, at, 0, MPI_BYTE,
                                MPI_SUM, win));
  }
  CHECK_CLASS(MPI_Accumulate(&value, 1, MPI_BYTE, 0, at, 1, MPI_BYTE, MPI_SUM, win), MPI_ERR_OP);
  CHECK_CLASS(MPI_Accumulate(&value, 1, MPI_FLOAT, 0, at, 1, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE);
  CHECK_OK(MPI_Win_flush_all(win));
  CHECK_EQ(fetched, 9);
  CHECK_EQ(Fetch(window, 0, 0), 0);
  CHECK_OK(MPI_Win_unlock_all(win));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  rank = RankIn(MPI_COMM_WORLD);
  ranks = SizeOf(MPI_COMM_WORLD);
  for (const int flavor : kFlavors) {
    const TestWindow window(flavor, sizeof(Counters));
    EmptyAccumulatesTakeAnyDatatype(window);
    AtomicsAddUp(window, flavor % ranks);
    LocksExclude(window);
    ReadersDoNotStarveAWriter(window);
  }
  LongAccumulatesAddUp();
  SmallOriginBuffersMayBeReusedAtOnce();
  LongAndShortAccumulatesMix();
  return MPI_Finalize();
}
