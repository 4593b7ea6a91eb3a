// Binds each rank to a CPU, and finds memory to share.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bare.h"
#include "pipes.h"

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
  char path[64] = "";
  if (own_rank == 0) {
    const int file = memfd_create("bare", 0);
    if (ftruncate(file, (off_t)bytes) != 0) PMPI_Abort(MPI_COMM_WORLD, 1);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
  }
  PMPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  void* start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
  if (start == MAP_FAILED) PMPI_Abort(MPI_COMM_WORLD, 1);
  return start;
}

long AwaitCount(const atomic_long* count, long least) {
  for (;;) {
    const long now = atomic_load_explicit(count, memory_order_acquire);  // Pairs with Publish.
    if (now >= least) return now;
    if (crowded) sched_yield();
  }
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  PMPI_Init_thread(argc, argv, required, provided);
  PMPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  if (rank_count > kMostRanks) PMPI_Abort(MPI_COMM_WORLD, 1);
  StartMeetings();
  StartPipes();
  PMPI_Barrier(MPI_COMM_WORLD);
  Bind();
  return MPI_SUCCESS;
}
