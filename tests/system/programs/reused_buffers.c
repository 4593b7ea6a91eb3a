// Passes a buffer of 7 MiB again and again, in each of three ways. For each, every rank prints the
// KiB that it has gained in huge pages after a few calls, and after many.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <stdio.h>
#include <sys/mman.h>

#include "tests/check.h"

enum { kMib = 1 << 20, kHugePage = 2 * kMib, kCount = 7 * kMib / sizeof(int), kMapped = 12 * kMib };
enum Way { kMessage, kBroadcast, kSum, kWays };

static long HugeKib(void) {
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  CHECK(file != NULL);
  long kib = -1;
  for (char line[128]; fgets(line, sizeof line, file) != NULL;) {
    sscanf(line, "AnonHugePages: %ld", &kib);
  }
  fclose(file);
  CHECK(kib >= 0);
  return kib;
}

static void Pass(enum Way way, int* data, int round) {
  const int rank = RankIn(MPI_COMM_WORLD);
  for (int i = 0; i < kCount; ++i) data[i] = rank == 0 ? round + i : 0;
  if (way == kBroadcast) {
    CHECK_OK(MPI_Bcast(data, kCount, MPI_INT, 0, MPI_COMM_WORLD));
  } else if (way == kSum) {
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, data, kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  } else if (rank == 0) {
    CHECK_OK(MPI_Send(data, kCount, MPI_INT, 1, 0, MPI_COMM_WORLD));
  } else {
    CHECK_OK(MPI_Recv(data, kCount, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  for (int i = 0; i < kCount; ++i) CHECK_EQ(data[i], round + i);
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  for (enum Way way = 0; way < kWays; ++way) {
    char* mapped = mmap(NULL, kMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapped != MAP_FAILED);
    // It covers two huge pages, and most of one on either side.
    int* data = (int*)(mapped + kHugePage - (uintptr_t)mapped % kHugePage + kMib / 2);
    const long before = HugeKib();
    long early = 0;
    for (int round = 0; round < 12; ++round) {
      Pass(way, data, round);
      if (round == 2) early = HugeKib();
    }
    printf("%ld %ld\n", early - before, HugeKib() - before);
  }
  CHECK_OK(MPI_Finalize());
  return 0;
}
