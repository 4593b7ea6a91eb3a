// Timing and buffers for the kernels.
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kFewestBatches = 5, kMostBatches = 41, kSleepRounds = 7, kCores = 2, kPage = 4096 };
static const double kBatchSeconds = 0.002;
static const double kWarmUpSeconds = 0.03;
// For what starts along with the job, such as a daemon, to come to rest.
static const double kSettleSeconds = 0.06;
static const double kSlowSeconds = 0.01;
static const double kTotalSeconds = 0.2;

int world_rank;
int world_size;
int brief;

static int Ascending(const void* left, const void* right) {
  const double a = *(const double*)left;
  const double b = *(const double*)right;
  return (a > b) - (a < b);
}

double Median(double* values, int count) {
  qsort(values, count, sizeof(double), Ascending);
  return values[count / 2];
}

static double Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double Largest(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return own;
}

// From the first rank's start to the last one's end, by the clock of the machine that they share.
// A rank's own time would leave out its wait for a core, if it never has to wait for another rank.
static double TimeBatch(void (*step)(void*), void* state, long steps) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = Now();
  for (long i = 0; i < steps; ++i) step(state);
  const double end = Largest(Now());
  return end + Largest(-start);
}

double TimePerStep(void (*step)(void*), void* state) {
  const double scale = brief ? 0.1 : 1;
  static int is_first = 1;
  const double warm_up = is_first ? kSettleSeconds : scale * kWarmUpSeconds;
  is_first = 0;
  // A batch has several steps even if they are slow, so that the skew at its start counts little.
  long steps = 4;
  double seconds = TimeBatch(step, state, 1);
  // Once steps are this slow, there is no skew to speak of, and nothing left to warm up.
  const int slow = seconds > kSlowSeconds && TimeBatch(step, state, 1) > kSlowSeconds;
  for (double spent = 0; !slow && (spent < warm_up || seconds < kBatchSeconds / 4);
       spent += seconds) {
    seconds = TimeBatch(step, state, steps);
    if (seconds < kBatchSeconds) steps *= 2;
  }
  if (slow) steps = 1;

  const int fewest = brief ? 3 : kFewestBatches;
  double batches[kMostBatches];
  int count = 0;
  for (double spent = 0; count < fewest || (count < kMostBatches && spent < scale * kTotalSeconds);
       spent += batches[count++]) {
    batches[count] = TimeBatch(step, state, steps);
  }
  return 1e6 * Median(batches, count) / (double)steps;
}

static double own_seconds;

void BeginOwnWork(void) { own_seconds -= Now(); }
void EndOwnWork(void) { own_seconds += Now(); }

double TimeWatchedSteps(void (*step)(void*), void* state, int batches, int steps) {
  double whole[kMostBatches];
  double beyond_own[kMostBatches];
  LetStarterLook();
  for (int batch = 0; batch < batches; ++batch) {
    own_seconds = 0;
    whole[batch] = 1e6 * TimeBatch(step, state, steps) / steps;
    MPI_Allreduce(MPI_IN_PLACE, &own_seconds, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    beyond_own[batch] = whole[batch] - 1e6 * own_seconds / kCores / steps;
  }
  LetStarterLook();
  if (world_rank == 0) printf("beyond %g\n", Median(beyond_own, batches));
  return Median(whole, batches);
}

void LetStarterLook(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    puts("look");
    fflush(stdout);
    getchar();
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

double TimeLeftAfterSleep(MPI_Request (*start)(void*), void (*check)(void*), void* state) {
  double rounds[kSleepRounds];
  for (int round = 0; round < kSleepRounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Request request = start(state);
    SleepMilliseconds(50);
    const double woke = MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    rounds[round] = Largest(MPI_Wtime() - woke);
    check(state);
  }
  return 1e6 * Median(rounds, kSleepRounds);
}

double* NewDoubles(size_t count) {
  const size_t bytes = (count * sizeof(double) / kPage + 1) * kPage;
  double* doubles = aligned_alloc(kPage, bytes);
  if (doubles == NULL) Fail("out of memory");
  return memset(doubles, 0, bytes);
}

void SleepMilliseconds(int milliseconds) {
  struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  while (nanosleep(&left, &left) != 0) {
  }
}

void ComputeMilliseconds(int milliseconds) {
  const double end = Now() + 1e-3 * milliseconds;
  while (Now() < end) {
  }
}

void Fail(const char* why) {
  fprintf(stderr, "mpibench: rank %d: %s\n", world_rank, why);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}
