// scribble SEED: in the middle of traffic, the last rank overwrites the job's shared memory, as a
// wild pointer might. An even seed writes noise, an odd one zeros. The traffic then goes on for
// good.
#include "tests/system/programs/segment.h"

enum { kCount = 8192 };

static void Scribble(uint64_t seed) {
  const int with_noise = seed % 2 == 0;
  uint64_t* segment = FindSegment();
  unsigned char in_use[kPagesSeen];
  CHECK(FindPagesInUse(in_use) > 0);
  for (int done = 0, page = (int)RandomBelow(&seed, kPagesSeen); done < kPagesSeen; ++done) {
    page = (page + 1031) % kPagesSeen;
    for (int word = 0; in_use[page] && word < kPage / 8; ++word) {
      const uint32_t noise = RandomBelow(&seed, UINT32_MAX);
      segment[page * (kPage / 8) + word] = with_noise ? seed >> noise % 64 : 0;
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  static double values[kCount];
  for (int round = 0;; ++round) {
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, kCount, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    if (round == 20 && rank == size - 1) Scribble(strtoull(argv[1], NULL, 10));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}
