// Locks exclude each other, although an origin on another node does not wait for its lock. Ranks
// that take several in the order of their targets never deadlock, nor do those that take one at a
// time beside MPI_Win_lock_all.
// ranks: 2 5
#include <array>
#include <vector>

#include "tests/check.h"

namespace {

constexpr int kRounds = 300;
// The second is too long to follow a lock that has not been granted.
constexpr std::array kLengths{2, 30'000};
constexpr int kLongest = kLengths[1];

// In two accesses, so that a reader who is let in between them sees a difference.
void Fill(const std::vector<int>& values, int target, MPI_Win win) {
  const int half = static_cast<int>(values.size()) / 2;
  CHECK_OK(MPI_Put(values.data(), half, MPI_INT, target, 1, half, MPI_INT, win));
  CHECK_OK(MPI_Put(values.data(), half, MPI_INT, target, 1 + kLongest, half, MPI_INT, win));
}

void Write(uint64_t* seed, bool takes_several, std::vector<int>& increments, MPI_Win win) {
  const std::vector<int> values(kLengths[RandomBelow(seed, 8) == 0 ? 1 : 0] * size_t{2},
                                static_cast<int>(RandomBelow(seed, 1 << 30)));
  std::vector<int> targets;
  for (int target = 0; target < static_cast<int>(increments.size()); ++target) {
    if (RandomBelow(seed, 2) == 0 || (!takes_several && !targets.empty())) continue;
    targets.push_back(target);
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win));
    Fill(values, target, win);
  }
  for (const int target : targets) {
    int counter = 0;
    if (RandomBelow(seed, 2) == 0) {
      CHECK_OK(MPI_Get(&counter, 1, MPI_INT, target, 0, 1, MPI_INT, win));
      CHECK_OK(MPI_Win_flush_local(target, win));
      ++counter;
      CHECK_OK(MPI_Put(&counter, 1, MPI_INT, target, 0, 1, MPI_INT, win));
      ++increments[target];
    }
    CHECK_OK(MPI_Win_unlock(target, win));
  }
}

void Read(int target, MPI_Win win) {
  int first = -1;
  int second = -2;
  CHECK_OK(MPI_Get(&first, 1, MPI_INT, target, 1, 1, MPI_INT, win));
  CHECK_OK(MPI_Win_flush(target, win));
  CHECK_OK(MPI_Get(&second, 1, MPI_INT, target, 1 + kLongest, 1, MPI_INT, win));
  CHECK_OK(MPI_Win_flush(target, win));
  CHECK_EQ(first, second);
}

// What a rank does after MPI_Win_lock shows nowhere, by a message or in another window, while
// another still holds that lock.
void TellOfLock(MPI_Win win) {
  const int rank = RankIn(MPI_COMM_WORLD);
  const int last = SizeOf(MPI_COMM_WORLD) - 1;
  int* flag = nullptr;
  MPI_Win flags = MPI_WIN_NULL;
  CHECK_OK(
      MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &flags));
  CHECK_OK(MPI_Win_lock_all(0, flags));
  for (int round = 1; round <= 40; ++round) {
    if (rank == last) CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, last, 0, win));
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    if (rank == 0) {
      CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, win));
      if (round % 2 == 0) CHECK_OK(MPI_Send(&round, 1, MPI_INT, last, 0, MPI_COMM_WORLD));
      CHECK_OK(MPI_Accumulate(&round, 1, MPI_INT, last, 0, 1, MPI_INT, MPI_MAX, flags));
      CHECK_OK(MPI_Win_flush(last, flags));
      CHECK_OK(MPI_Win_unlock(last, win));
    } else if (rank == last) {
      for (int look = 0; look < 200; ++look) {
        int has_come = 0;
        int told = 0;
        CHECK_OK(MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Fetch_and_op(nullptr, &told, MPI_INT, last, 0, MPI_NO_OP, flags));
        CHECK_OK(MPI_Win_flush(last, flags));
        CHECK(!has_come && told < round);
      }
      CHECK_OK(MPI_Win_unlock(last, win));
      int heard = 0;
      if (round % 2 == 0)
        CHECK_OK(MPI_Recv(&heard, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  }
  CHECK_OK(MPI_Win_unlock_all(flags));
  CHECK_OK(MPI_Win_free(&flags));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int size = SizeOf(MPI_COMM_WORLD);
  uint64_t seed = RankIn(MPI_COMM_WORLD);
  int* counter = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  CHECK_OK(MPI_Win_allocate((1 + 2 * kLongest) * sizeof(int), sizeof(int), MPI_INFO_NULL,
                            MPI_COMM_WORLD, &counter, &win));
  TellOfLock(win);
  std::vector<int> increments(size);
  for (int round = 0; round < kRounds; ++round) {
    if (round == kRounds / 2) CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    const bool takes_several = round < kRounds / 2;
    Write(&seed, takes_several, increments, win);
    const int target = static_cast<int>(RandomBelow(&seed, size));
    if (takes_several) {
      CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win));
      Read(target, win);
      CHECK_OK(MPI_Win_unlock(target, win));
    } else {
      CHECK_OK(MPI_Win_lock_all(0, win));
      Read(target, win);
      Read(static_cast<int>(RandomBelow(&seed, size)), win);
      CHECK_OK(MPI_Win_unlock_all(win));
    }
  }
  int expected = 0;
  CHECK_OK(
      MPI_Reduce_scatter_block(increments.data(), &expected, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  CHECK_OK(MPI_Win_fence(0, win));
  CHECK_EQ(*counter, expected);
  CHECK_OK(MPI_Win_free(&win));
  MPI_Finalize();
}
