// Sums floats whose sum depends on the order of adding, while the ranks arrive in an order that the
// argument seeds. Each rank prints a hash of the bits that it got.
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

enum { kLongest = 600000 };

static float own[kLongest];
static float sums[kLongest];

static uint64_t HashOfSum(int count, int blocking, uint64_t* arrival) {
  usleep(RandomBelow(arrival, 3000));
  if (blocking) {
    CHECK_OK(MPI_Allreduce(own, sums, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
  } else {
    MPI_Request request;
    CHECK_OK(MPI_Iallreduce(own, sums, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request));
    usleep(RandomBelow(arrival, 3000));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  uint64_t hash = 0;
  for (int i = 0; i < count; ++i) {
    uint32_t bits;
    memcpy(&bits, &sums[i], sizeof bits);
    hash = hash * 1099511628211U + bits;
  }
  return hash;
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  const int rank = RankIn(MPI_COMM_WORLD);
  uint64_t data = rank + 1;
  for (int i = 0; i < kLongest; ++i) {
    own[i] = ((float)RandomBelow(&data, 2000001) - 1e6F) / (float)(1 + RandomBelow(&data, 9999));
  }

  uint64_t arrival = strtoull(argv[1], NULL, 10) * 1000 + rank;
  const int counts[] = {1, 12, 1000, 50000, kLongest};
  for (size_t i = 0; i < 2 * sizeof counts / sizeof *counts; ++i) {
    const uint64_t hash = HashOfSum(counts[i / 2], i % 2, &arrival);
    CHECK(HashOfSum(counts[i / 2], i % 2, &arrival) == hash);
    printf("%lx ", hash);
  }
  // A communicator that has been in use for a while takes a shortcut, to the same bits.
  const uint64_t by_schedule = HashOfSum(12, 0, &arrival);
  for (int i = 0; i < 20; ++i) CHECK(HashOfSum(12, 1, &arrival) == by_schedule);
  printf("\n");
  CHECK_OK(MPI_Finalize());
}
