// Calls that repeat an earlier one's arguments, or all but one of them, each get their own result.
// ranks: 3
#include <stdlib.h>

#include "tests/check.h"

enum { kMostRanks = 3, kMostCount = 2, kRounds = 400, kUntouched = -1 };

static int in[2][kMostRanks * kMostCount];
static int out[2][kMostRanks * kMostCount];

static int Value(int round, int rank, int index) { return 100 * round + 10 * rank + index; }

// All ranks draw the same numbers.
static unsigned seed = 1;
static int Below(int limit) { return rand_r(&seed) / 64 % limit; }

static void CallOne(MPI_Comm comm, int round) {
  const int rank = RankIn(comm);
  const int size = SizeOf(comm);
  const int root = Below(kMostRanks) % size;
  const int count = Below(kMostCount + 1);
  int* sent = in[Below(2)];
  int* received = out[Below(2)];
  for (int i = 0; i < size * kMostCount; ++i) {
    sent[i] = Value(round, rank, i);
    received[i] = kUntouched;
  }
  int filled = count;
  switch (Below(4)) {
    case 2: {
      // One rank says "nothing" in another way, and must keep its place in the order of calls.
      MPI_Datatype nothing;
      CHECK_OK(MPI_Type_contiguous(0, MPI_INT, &nothing));
      CHECK_OK(MPI_Type_commit(&nothing));
      const int differs = Below(kMostRanks) == rank;
      CHECK_OK(MPI_Bcast(received, differs, differs ? nothing : MPI_INT, root, comm));
      CHECK_OK(MPI_Type_free(&nothing));
      filled = 0;
      break;
    }
    case 0:
      CHECK_OK(MPI_Scatter(sent, count, MPI_INT, received, count, MPI_INT, root, comm));
      for (int i = 0; i < count; ++i) CHECK_EQ(received[i], Value(round, root, rank * count + i));
      break;
    case 1: {
      const int least = Below(2);
      CHECK_OK(MPI_Scan(sent, received, count, MPI_INT, least ? MPI_MIN : MPI_MAX, comm));
      for (int i = 0; i < count; ++i) CHECK_EQ(received[i], Value(round, least ? 0 : rank, i));
      break;
    }
    default: {
      // The next type is likely to have this one's address.
      MPI_Datatype block;
      CHECK_OK(MPI_Type_contiguous(count, MPI_INT, &block));
      CHECK_OK(MPI_Type_commit(&block));
      CHECK_OK(MPI_Allgather(sent, 1, block, received, 1, block, comm));
      CHECK_OK(MPI_Type_free(&block));
      filled = size * count;
      for (int i = 0; i < filled; ++i) CHECK_EQ(received[i], Value(round, i / count, i % count));
    }
  }
  for (int i = filled; i < size * kMostCount; ++i) CHECK_EQ(received[i], kUntouched);
}

// Two calls with the same arguments are under way at once, and a blocking one may follow them.
static void OverlapTwo(MPI_Comm comm, int round) {
  const int rank = RankIn(comm);
  MPI_Request requests[3];
  in[0][0] = Value(round, rank, 0);
  CHECK_OK(MPI_Iscan(in[0], out[0], 1, MPI_INT, MPI_MIN, comm, &requests[0]));
  CHECK_OK(MPI_Ibarrier(comm, &requests[1]));
  CHECK_OK(MPI_Ibarrier(comm, &requests[2]));
  if (Below(2)) CHECK_OK(MPI_Barrier(comm));
  CHECK_OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
  CHECK_EQ(out[0][0], Value(round, 0, 0));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = RankIn(MPI_COMM_WORLD);
  for (int order = 1; order >= -1; order -= 2) {
    MPI_Comm comm;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, order * rank, &comm));
    for (int round = 0; round < kRounds; ++round) {
      OverlapTwo(comm, round);
      MPI_Request barrier;
      CHECK_OK(MPI_Ibarrier(comm, &barrier));
      CallOne(Below(2) ? comm : MPI_COMM_WORLD, round);
      CHECK_OK(MPI_Wait(&barrier, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_Comm_free(&comm));
  }
  MPI_Finalize();
  return 0;
}
