// Kernels in which rank 0 accesses a window of rank 1.
#include <stdint.h>
#include <stdlib.h>

#include "kernel.h"

typedef struct {
  MPI_Win win;
  int64_t steps;
} Counter;

// Each leaves the number of its steps in the target.
static void PutAndFlush(void* state) {
  Counter* counter = state;
  ++counter->steps;
  if (world_rank != 0) return;
  MPI_Put(&counter->steps, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, counter->win);
  MPI_Win_flush(1, counter->win);
}

static void FetchAddAndFlush(void* state) {
  Counter* counter = state;
  const int64_t one = 1;
  int64_t before = counter->steps++;
  if (world_rank != 0) return;
  MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 1, 0, MPI_SUM, counter->win);
  MPI_Win_flush(1, counter->win);
  CheckData(before + 1 == counter->steps);
}

static double TimeInAllocatedWindow(void (*step)(void*)) {
  Counter counter = {MPI_WIN_NULL, 0};
  int64_t* own = NULL;
  // A whole line, as programs allocate, so that the ranks' parts do not share one.
  MPI_Win_allocate(64, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &counter.win);
  *own = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, counter.win);
  const double time = TimePerStep(step, &counter);
  MPI_Win_unlock_all(counter.win);
  MPI_Win_fence(0, counter.win);
  CheckData(world_rank != 1 || *own == counter.steps);
  MPI_Win_free(&counter.win);
  return time;
}

static double Put(size_t bytes) {
  (void)bytes;
  return TimeInAllocatedWindow(PutAndFlush);
}

static double FetchAdd(size_t bytes) {
  (void)bytes;
  return TimeInAllocatedWindow(FetchAddAndFlush);
}

// The target computes for 20 ms, and 4 ms into that the origin locks, accumulates and unlocks.
static double BusyTarget(size_t bytes) {
  enum { kRounds = 11 };
  (void)bytes;
  const int64_t one = 1;
  int64_t* own = (int64_t*)NewDoubles(1);
  double seconds[kRounds];
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(own, sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  for (int round = 0; round < kRounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    ComputeMilliseconds(world_rank == 0 ? 4 : 20);
    const double start = MPI_Wtime();
    if (world_rank == 0) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
      MPI_Accumulate(&one, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, MPI_SUM, win);
      MPI_Win_unlock(1, win);
    }
    seconds[round] = MPI_Wtime() - start;
  }
  MPI_Win_free(&win);
  CheckData(world_rank != 1 || *own == kRounds);
  free(own);
  return 1e6 * Median(seconds, kRounds);
}

const Kernel kOneSidedKernels[] = {
    {"put", Put}, {"fetch-add", FetchAdd}, {"busy-target", BusyTarget}, {NULL}};
