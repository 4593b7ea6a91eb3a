// ranks: 2
// nodes: 1
// progress: assisted
// A put that has been flushed is visible before any later get, also where an atomic update came
// just before it. So of two ranks that each put and then get, at least one sees the other's.
#include <vector>

#include "tests/mpi/windows.h"

int main() {
  constexpr int kRounds = 400'000;
  constexpr MPI_Aint kFlag = 0;
  constexpr MPI_Aint kCounter = 128;
  CHECK_OK(MPI_Init(nullptr, nullptr));
  const int rank = RankIn(MPI_COMM_WORLD);
  std::vector<int> saw_other(kRounds);
  {
    const TestWindow window(MPI_WIN_FLAVOR_ALLOCATE, 2 * kCounter);
    CHECK_OK(MPI_Win_lock_all(0, window.win));
    for (int round = 1; round <= kRounds; ++round) {
      const int one = 1;
      int fetched = 0;
      CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
      CHECK_OK(MPI_Fetch_and_op(&one, &fetched, MPI_INT, rank, kCounter, MPI_SUM, window.win));
      CHECK_OK(MPI_Put(&round, 1, MPI_INT, rank, kFlag, 1, MPI_INT, window.win));
      CHECK_OK(MPI_Win_flush(rank, window.win));
      int seen = 0;
      CHECK_OK(MPI_Get(&seen, 1, MPI_INT, 1 - rank, kFlag, 1, MPI_INT, window.win));
      CHECK_OK(MPI_Win_flush(1 - rank, window.win));
      CHECK_EQ(fetched, round - 1);
      saw_other[round - 1] = seen == round;
    }
    CHECK_OK(MPI_Win_unlock_all(window.win));
  }
  CHECK_OK(
      MPI_Allreduce(MPI_IN_PLACE, saw_other.data(), kRounds, MPI_INT, MPI_LOR, MPI_COMM_WORLD));
  for (const int either : saw_other) CHECK_EQ(either, 1);
  return MPI_Finalize();
}
