// ranks: 4
// nodes: 1
// progress: assisted
// The first rank of a scan goes on without the others, but only by its share of 8 MiB.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "tests/check.h"

int main(int argc, char** argv) {
  constexpr int kScans = 400;
  constexpr int kCount = 4096;
  constexpr int kScansInShare = (2 << 20) / (kCount * sizeof(int));
  CHECK_OK(MPI_Init(&argc, &argv));
  const int rank = RankIn(MPI_COMM_WORLD);
  MPI_Comm scanners = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &scanners));

  // The others wait outside MPI. In it they would soon give the first rank more credit.
  int* flag = nullptr;
  MPI_Aint bytes = 0;
  int unit = 0;
  MPI_Win window = MPI_WIN_NULL;
  CHECK_OK(MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &window));
  CHECK_OK(MPI_Win_shared_query(window, 0, &bytes, &unit, &flag));
  const std::atomic_ref has_counted(*flag);
  while (rank != 0 && has_counted.load() == 0) sched_yield();
  std::vector<std::vector<int>> vectors(kScans);
  std::vector<MPI_Request> requests(kScans);
  for (int scan = 0; scan < kScans; ++scan) {
    vectors[scan].assign(kCount, scan);
    CHECK_OK(MPI_Iscan(MPI_IN_PLACE, vectors[scan].data(), kCount, MPI_INT, MPI_SUM, scanners,
                       &requests[scan]));
  }
  if (rank == 0) {
    int done = 0;
    std::vector<int> which(kScans);
    CHECK_OK(MPI_Testsome(kScans, requests.data(), &done, which.data(), MPI_STATUSES_IGNORE));
    CHECK(done >= kScansInShare && done <= kScansInShare * 5 / 4);
    has_counted.store(1);
  }
  CHECK_OK(MPI_Waitall(kScans, requests.data(), MPI_STATUSES_IGNORE));
  for (int scan = 0; scan < kScans; ++scan) {
    CHECK_EQ(std::ranges::count(vectors[scan], scan * (rank + 1)), kCount);
  }

  CHECK_OK(MPI_Win_free(&window));
  CHECK_OK(MPI_Comm_free(&scanners));
  return MPI_Finalize();
}
