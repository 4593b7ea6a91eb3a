// mpibench [--brief] KERNEL [BYTES...]: runs one kernel, and prints its figure for each size.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

static const Kernel* FindKernel(const char* name) {
  const Kernel* lists[] = {kPointToPointKernels, kCollectiveKernels,  kOneSidedKernels,
                           kFreshDataKernels,    kDatatypeKernels,    kFileKernels,
                           kProcessKernels,      kApplicationKernels, NULL};
  for (const Kernel** list = lists; *list != NULL; ++list) {
    for (const Kernel* kernel = *list; kernel->name != NULL; ++kernel) {
      if (strcmp(kernel->name, name) == 0) return kernel;
    }
  }
  return NULL;
}

static void Run(const Kernel* kernel, size_t bytes) {
  if (bytes % sizeof(double) != 0) Fail("BYTES must be a multiple of 8");
  const double figure = kernel->run(bytes);
  if (world_rank == 0) printf("%.6g\n", figure);
  fflush(stdout);
}

int main(int argc, char** argv) {
  brief = argc > 1 && strcmp(argv[1], "--brief") == 0;
  const int name = 1 + brief;
  const Kernel* kernel = name < argc ? FindKernel(argv[name]) : NULL;
  const int level = kernel != NULL && kernel->threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(NULL, NULL, level, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  if (kernel == NULL) Fail("usage: mpibench [--brief] KERNEL [BYTES...]; see bench/cases.py");
  if (provided < level) Fail("this MPI has no threads");
  if (name + 1 == argc) Run(kernel, sizeof(double));
  for (int i = name + 1; i < argc; ++i) Run(kernel, strtoul(argv[i], NULL, 10));
  MPI_Finalize();
  return 0;
}
