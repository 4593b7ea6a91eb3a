// Gathers more than 2 GiB from each of 2 ranks. Most chunks of each buffer are mappings of the same
// memory, so that little is needed. Those at the ends of a block, which hold the 2 GiB and 4 GiB
// marks, are its own and have data found nowhere else.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "tests/check.h"

enum { kChunkBytes = 4 << 20, kChunkWords = kChunkBytes / 8, kChunks = 514 };

static int IsOwn(int chunk) { return chunk == 0 || chunk >= kChunks - 6; }

static uint64_t Word(int rank, int chunk, int index) {
  return (IsOwn(chunk) ? (uint64_t)(rank * kChunks + chunk + 1) << 32 : 0) + index + 1;
}

static uint64_t* MapBlocks(int blocks) {
  const int protection = PROT_READ | PROT_WRITE;
  char* start = mmap(NULL, (size_t)blocks * kChunks * kChunkBytes, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const int common = memfd_create("common", 0);
  CHECK(start != MAP_FAILED && common >= 0 && ftruncate(common, kChunkBytes) == 0);
  for (int chunk = 0; chunk < blocks * kChunks; ++chunk) {
    if (IsOwn(chunk % kChunks)) continue;
    CHECK(mmap(start + (size_t)chunk * kChunkBytes, kChunkBytes, protection,
               MAP_SHARED | MAP_FIXED | MAP_POPULATE, common, 0) != MAP_FAILED);
  }
  return (uint64_t*)start;
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  uint64_t* own = MapBlocks(1);
  uint64_t* all = rank == 0 ? MapBlocks(size) : NULL;
  for (int chunk = 0; chunk < kChunks; ++chunk) {
    if (!IsOwn(chunk) && chunk != 1) continue;
    for (int i = 0; i < kChunkWords; ++i)
      own[(size_t)chunk * kChunkWords + i] = Word(rank, chunk, i);
  }

  const MPI_Count bytes = (MPI_Count)kChunks * kChunkBytes;
  CHECK_OK(MPI_Gather_c(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, 0, MPI_COMM_WORLD));

  for (int chunk = 0; rank == 0 && chunk < size * kChunks; ++chunk) {
    if (!IsOwn(chunk % kChunks) && chunk != 1) continue;
    for (int i = 0; i < kChunkWords; ++i) {
      CHECK_EQ(all[(size_t)chunk * kChunkWords + i], Word(chunk / kChunks, chunk % kChunks, i));
    }
  }
  CHECK_OK(MPI_Finalize());
}
