// mpibench KERNEL [BYTES]: runs one kernel and prints its figure.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

static const Kernel* FindKernel(const char* name) {
  const Kernel* lists[] = {kPointToPointKernels, kCollectiveKernels, kOneSidedKernels,
                           kFileKernels,         kProcessKernels,    NULL};
  for (const Kernel** list = lists; *list != NULL; ++list) {
    for (const Kernel* kernel = *list; kernel->name != NULL; ++kernel) {
      if (strcmp(kernel->name, name) == 0) return kernel;
    }
  }
  Fail("no such kernel; bench/cases.py names them");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  if (argc < 2) Fail("usage: mpibench KERNEL [BYTES]");
  const size_t bytes = argc > 2 ? strtoul(argv[2], NULL, 10) : sizeof(double);
  if (bytes == 0 || bytes % sizeof(double) != 0) Fail("BYTES must be a positive multiple of 8");
  const double figure = FindKernel(argv[1])->run(bytes);
  if (world_rank == 0) printf("%.6g\n", figure);
  MPI_Finalize();
  return 0;
}
