// first_touch place: checks that pages lie on the NUMA node from which they were first touched. The
//   two ranks must be bound to different ones.
// first_touch some|all: touches so much of windows and blocks of 512 MiB, one after another.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/check.h"

enum { kPage = 4096, kBytes = 8 << 20, kPages = kBytes / kPage, kLarge = 512 << 20 };

static int NumaNodeHere(void) {
  unsigned cpu = 0;
  unsigned node = 0;
  CHECK_EQ(getcpu(&cpu, &node), 0);
  return (int)node;
}

static void CheckAllOn(int node, char* base) {
  static void* pages[kPages];
  static int found[kPages];
  for (long i = 0; i < kPages; ++i) pages[i] = base + i * kPage;
  CHECK_EQ(syscall(SYS_move_pages, 0, kPages, pages, NULL, found, 0), 0);
  for (int i = 0; i < kPages; ++i) CHECK_EQ(found[i], node);
}

static void TouchAndCheck(char* base) {
  memset(base, 1, kBytes);
  CheckAllOn(NumaNodeHere(), base);
}

static void Place(void) {
  int nodes[2];
  const int own = NumaNodeHere();
  MPI_Allgather(&own, 1, MPI_INT, nodes, 1, MPI_INT, MPI_COMM_WORLD);
  CHECK(nodes[0] != nodes[1]);

  // Twice, since the second may get the pages that another rank had.
  for (int round = 0; round < 2; ++round) {
    char* base = NULL;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate_shared(kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
    TouchAndCheck(base);
    MPI_Win_free(&window);
    MPI_Win_allocate(kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
    TouchAndCheck(base);
    MPI_Win_free(&window);
  }

  // As a thread on the other node would.
  char* block = NULL;
  MPI_Alloc_mem(kBytes, MPI_INFO_NULL, (void*)&block);
  const int other = 1 - RankIn(MPI_COMM_WORLD);
  cpu_set_t cpus;
  CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  MPI_Sendrecv_replace(&cpus, sizeof cpus, MPI_BYTE, other, 0, other, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  CHECK_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
  CHECK_EQ(NumaNodeHere(), nodes[other]);
  TouchAndCheck(block);
  MPI_Free_mem(block);
}

static void Touch(size_t bytes) {
  for (int round = 0; round < 4; ++round) {
    char* base = NULL;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(kLarge, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
    for (size_t at = 0; at < bytes; at += kPage) base[at] = 1;
    MPI_Win_free(&window);
    MPI_Alloc_mem(kLarge, MPI_INFO_NULL, (void*)&base);
    for (size_t at = 0; at < bytes; at += kPage) base[kLarge - 1 - at] = 1;
    MPI_Free_mem(base);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (strcmp(argv[1], "place") == 0) Place();
  if (strcmp(argv[1], "some") == 0) Touch(kLarge / 10);
  if (strcmp(argv[1], "all") == 0) Touch(kLarge);
  MPI_Finalize();
  return 0;
}
