// What the benchmark's kernels share. They use plain MPI, on MPI_COMM_WORLD, and check their data.
#pragma once

#include <mpi.h>
#include <stddef.h>

typedef struct {
  const char* name;
  // Runs on every rank. Rank 0's result is printed: microseconds, unless the kernel says otherwise.
  double (*run)(size_t bytes);
  int threaded;
} Kernel;

// Each list ends with a null name.
extern const Kernel kPointToPointKernels[];
extern const Kernel kCollectiveKernels[];
extern const Kernel kOneSidedKernels[];
extern const Kernel kFreshDataKernels[];
extern const Kernel kDatatypeKernels[];
extern const Kernel kFileKernels[];
extern const Kernel kProcessKernels[];
extern const Kernel kApplicationKernels[];

extern int world_rank;
extern int world_size;
// Whether to spend a tenth as long on each figure.
extern int brief;

// The microseconds that a call of `step` takes for all ranks: the median over batches of calls.
// Every rank makes the same number of calls.
double TimePerStep(void (*step)(void* state), void* state);

// The same from so many batches of so many calls, between two calls of LetStarterLook.
// It prints too by how much that exceeds the ranks' own work, were it spread over two cores.
double TimeWatchedSteps(void (*step)(void* state), void* state, int batches, int steps);
void BeginOwnWork(void);
void EndOwnWork(void);

// Prints a line and waits for one, or for the end of the input. Whoever started the job reads the
// clocks or sizes of its processes meanwhile.
void LetStarterLook(void);

// The microseconds that the slowest rank spends in MPI_Wait, if all sleep for 50 ms between `start`
// and the wait. `check` follows each wait. The median of several rounds.
double TimeLeftAfterSleep(MPI_Request (*start)(void* state), void (*check)(void* state),
                          void* state);

// Zeros, aligned to a page and already touched. The caller frees them.
double* NewDoubles(size_t count);

// It sorts the values.
double Median(double* values, int count);

void SleepMilliseconds(int milliseconds);
// Keeps the core busy, and calls no MPI function.
void ComputeMilliseconds(int milliseconds);

__attribute__((noreturn)) void Fail(const char* why);

static inline void CheckData(int is_right) {
  if (!is_right) Fail("wrong data");
}
