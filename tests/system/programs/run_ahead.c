// Rank 0 finishes a scan and a gather, and spoils its data, before the others need have begun
// theirs. That ends only if its messages are buffered.
#include <string.h>

#include "tests/check.h"

enum { kRanks = 3, kMostInts = 80000, kRounds = 12 };

static int own[kMostInts];
static int sums[kMostInts];
static int gathered[kRanks * kMostInts];

static void Start(int count, MPI_Request requests[2]) {
  CHECK_OK(MPI_Iscan(own, sums, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]));
  CHECK_OK(MPI_Igather(own, count, MPI_INT, gathered, count, MPI_INT, kRanks - 1, MPI_COMM_WORLD,
                       &requests[1]));
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  const int rank = RankIn(MPI_COMM_WORLD);
  for (int round = 1; round <= kRounds; ++round) {
    const int count = kMostInts * round / kRounds;
    for (int i = 0; i < count; ++i) own[i] = (rank + 1) * (i + round);
    MPI_Request requests[2];
    const int starts_first = rank == 0 || round % 2 == 0;
    if (starts_first) Start(count, requests);
    if (rank == 0) {
      CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
      memset(own, 0, sizeof own);
      for (int to = 1; to < kRanks; ++to)
        CHECK_OK(MPI_Send(NULL, 0, MPI_INT, to, 0, MPI_COMM_WORLD));
    } else {
      CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      if (!starts_first) Start(count, requests);
      CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    }
    for (int i = 0; i < count; ++i) CHECK(sums[i] == (rank + 1) * (rank + 2) / 2 * (i + round));
    for (int i = 0; rank == kRanks - 1 && i < kRanks * count; ++i) {
      CHECK(gathered[i] == (i / count + 1) * (i % count + round));
    }
  }
  CHECK_OK(MPI_Finalize());
  return 0;
}
