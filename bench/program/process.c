// Kernels for what a rank costs when it does nothing.
#include <stdio.h>

#include "kernel.h"

// Whoever starts the job times it from outside.
static double Launch(size_t bytes __attribute__((unused))) { return 0; }

// Every rank but the first waits for a message for a second.
static void WaitStep(void* state __attribute__((unused))) {
  if (world_rank == 0) {
    SleepMilliseconds(1000);
    for (int peer = 1; peer < world_size; ++peer) {
      MPI_Send(&peer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    }
  } else {
    int received = 0;
    MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CheckData(received == world_rank);
  }
}

static double Wait(size_t bytes __attribute__((unused))) {
  SleepMilliseconds(200);  // A daemon that is still starting is no part of the wait.
  return TimeWatchedSteps(WaitStep, NULL, 1, 1);
}

// The peak resident memory, in MiB.
static double Memory(size_t bytes __attribute__((unused))) {
  FILE* status = fopen("/proc/self/status", "r");
  if (status == NULL) Fail("cannot open /proc/self/status");
  char line[256];
  double kib = 0;
  while (fgets(line, sizeof line, status) != NULL && sscanf(line, "VmHWM: %lf", &kib) != 1) {
  }
  fclose(status);
  if (kib == 0) Fail("/proc/self/status has no VmHWM");
  return kib / 1024;
}

// The ranks' mean of that, once they have talked to their neighbours and in collectives.
static double MemoryInUse(size_t bytes) {
  const int right = (world_rank + 1) % world_size;
  const int left = (world_rank + world_size - 1) % world_size;
  int token = world_rank;
  MPI_Sendrecv_replace(&token, 1, MPI_INT, right, 0, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CheckData(token == left);
  MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  CheckData(token == world_size - 1);
  LetStarterLook();
  double memory = Memory(bytes);
  MPI_Allreduce(MPI_IN_PLACE, &memory, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return memory / world_size;
}

const Kernel kProcessKernels[] = {
    {"launch", Launch}, {"wait", Wait}, {"memory", Memory}, {"memory-in-use", MemoryInUse}, {NULL},
};
