// Binds each rank to a CPU, and finds memory to share.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "bare.h"

int own_rank;
int rank_count;
static int crowded;

// mpiexec has bound ranks that have a CPU each.
static void Bind(void) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  const int count = CPU_COUNT(&cpus);
  crowded = count > 1 && rank_count > count;
  for (int cpu = 0, seen = 0; crowded && cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != own_rank * count / rank_count) CPU_CLR(cpu, &cpus);
  }
  sched_setaffinity(0, sizeof cpus, &cpus);
}

void* NewShared(size_t bytes) {
  MPI_Win window;
  MPI_Aint size = 0;
  int unit = 0;
  char* start = NULL;
  PMPI_Win_allocate_shared(own_rank == 0 ? (MPI_Aint)(bytes + kLine) : 0, 1, MPI_INFO_NULL,
                           MPI_COMM_WORLD, &start, &window);
  PMPI_Win_shared_query(window, 0, &size, &unit, &start);
  if (own_rank == 0) memset(start, 0, size);
  PMPI_Barrier(MPI_COMM_WORLD);
  return start + -(uintptr_t)start % kLine;
}

void AwaitCount(const atomic_long* count, long least) {
  while (atomic_load_explicit(count, memory_order_acquire) < least) {
    if (crowded) sched_yield();
  }
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  PMPI_Init_thread(argc, argv, required, provided);
  PMPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  if (rank_count > kMostRanks) PMPI_Abort(MPI_COMM_WORLD, 1);
  StartMessages();
  StartCollectives();
  Bind();
  return MPI_SUCCESS;
}
