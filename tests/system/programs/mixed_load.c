// For each number on standard input, runs checked rounds of all kinds of traffic for that many
// seconds, and prints how many it has run so far. A round frees all that it makes.
#include <string.h>

#include "tests/check.h"

enum { kMostInts = 1 << 18 };

static int rank, size;
static int out[kMostInts], in[kMostInts];

static void Fill(int count, int round) {
  for (int i = 0; i < count; ++i) out[i] = i + round + rank;
  memset(in, 0xff, count * sizeof(int));
}

// `in` has what `factor` ranks, whose numbers add up to `ranks`, filled in.
static void Expect(int count, int round, int factor, int ranks) {
  for (int i = 0; i < count; ++i) CHECK_EQ(in[i], factor * (i + round) + ranks);
}

static void PassRoundRing(MPI_Comm comm, int count, int round) {
  MPI_Datatype all;
  MPI_Type_contiguous(count, MPI_INT, &all);
  MPI_Type_commit(&all);
  MPI_Request requests[2];
  Fill(count, round);
  MPI_Isend(out, 1, all, (rank + 1) % size, round % 1000, comm, &requests[0]);
  MPI_Irecv(in, 1, all, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[1]);
  MPI_Type_free(&all);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  Expect(count, round, 1, (rank + size - 1) % size);
}

static void Sum(MPI_Comm comm, int count, int round) {
  MPI_Request request;
  Fill(count, round);
  MPI_Iallreduce(out, in, count, MPI_INT, MPI_SUM, comm, &request);
  for (int i = 0; i < round % 16; ++i) MPI_Barrier(comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  Expect(count, round, size, size * (size - 1) / 2);
}

static void GetFromWindow(MPI_Comm comm, int count, int round) {
  MPI_Win window;
  const int target = (rank + round) % size;
  Fill(count, round);
  MPI_Win_create(out, sizeof out, sizeof(int), MPI_INFO_NULL, comm, &window);
  MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
  MPI_Get(in, count, MPI_INT, target, 0, count, MPI_INT, window);
  MPI_Win_unlock(target, window);
  MPI_Win_free(&window);
  Expect(count, round, 1, target);
}

static void WriteAndRead(MPI_Comm comm, int count, int round) {
  MPI_File file;
  const MPI_Offset block = count * (MPI_Offset)sizeof(int);
  Fill(count, round);
  CHECK_OK(MPI_File_open(comm, "load", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  CHECK_OK(MPI_File_write_at_all(file, rank * block, out, count, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_read_at(file, rank * block, in, count, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_close(&file));
  Expect(count, round, 1, rank);
}

static void RunRound(int round, uint64_t* seed) {
  static void (*const kParts[])(MPI_Comm, int, int) = {PassRoundRing, Sum, GetFromWindow,
                                                       WriteAndRead};
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm);
  for (int part = 0; part < 4; ++part) {
    const uint32_t most = kMostInts >> RandomBelow(seed, 18);
    kParts[part](comm, 1 + (int)RandomBelow(seed, most), round % 100000);
  }
  MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  uint64_t seed = 1;
  for (int round = 0;;) {
    double seconds = 0;
    if (rank == 0 && scanf("%lf", &seconds) != 1) seconds = 0;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (seconds == 0) break;
    const double end = MPI_Wtime() + seconds;
    for (int more = 1; more; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
      RunRound(round++, &seed);
      more = MPI_Wtime() < end;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%d\n", round);
    fflush(stdout);
  }
  MPI_Finalize();
  return 0;
}
