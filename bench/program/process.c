// Kernels for what a rank costs when it does nothing.
#include <stdio.h>

#include "kernel.h"

// Whoever starts the job times it from outside.
static double Launch(size_t bytes __attribute__((unused))) { return 0; }

// Prints a line; from 50 ms later, for over a second, every rank but the first waits for a message.
// Whoever starts the job reads the CPU clocks of all its processes meanwhile.
static double Wait(size_t bytes __attribute__((unused))) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    puts("waiting");
    fflush(stdout);
    SleepMilliseconds(1250);
    for (int peer = 1; peer < world_size; ++peer) {
      MPI_Send(&peer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    }
  } else {
    int received = 0;
    SleepMilliseconds(50);
    MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CheckData(received == world_rank);
  }
  return 0;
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

const Kernel kProcessKernels[] = {
    {"launch", Launch},
    {"wait", Wait},
    {"memory", Memory},
    {NULL, NULL},
};
