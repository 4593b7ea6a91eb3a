// Passes messages of every size class round a ring, runs some collectives, and checks every byte.
// Each rank sends at least 20 MiB to the next one.
#include <string.h>

#include "tests/check.h"

enum { kLargest = (16 << 20) + 1, kSmallMessages = 200 };

static unsigned char ByteOf(int rank, int round, int i) {
  return (unsigned char)(rank * 101 + round * 37 + i + i / 251);
}

static void PassRoundRing(unsigned char* out, unsigned char* in, int bytes, int round) {
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  const int before = (rank + size - 1) % size;
  for (int i = 0; i < bytes; ++i) out[i] = ByteOf(rank, round, i);
  MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, round, in, bytes, MPI_BYTE, before, round,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < bytes; ++i) CHECK_EQ(in[i], ByteOf(before, round, i));
}

static void SumAndBroadcast(int* values, int count) {
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) values[i] = i + rank;
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank > 0) CHECK_EQ(values[count - 1], size * (count - 1) + size * (size - 1) / 2);
  if (rank > 0) memset(values, 0xff, count * sizeof(int));
  MPI_Bcast(values, count, MPI_INT, 0, MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) CHECK_EQ(values[i], size * i + size * (size - 1) / 2);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  unsigned char* out = malloc(kLargest);
  unsigned char* in = malloc(kLargest);
  int round = 0;
  while (round < kSmallMessages) PassRoundRing(out, in, 8, round++);
  for (int bytes = 1; bytes < kLargest; bytes *= 4) PassRoundRing(out, in, bytes + 1, round++);
  for (int count = 1; count <= 1 << 18; count *= 64) SumAndBroadcast((int*)in, count);
  free(out);
  free(in);
  MPI_Finalize();
  return 0;
}
