// Prints what the kernel says of rank 0, and what it has mapped, after it has used MPI.
#include "tests/check.h"

static void PrintFile(const char* path) {
  FILE* file = fopen(path, "r");
  CHECK(file != NULL);
  for (int byte = fgetc(file); byte != EOF; byte = fgetc(file)) putchar(byte);
  fclose(file);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  if (RankIn(MPI_COMM_WORLD) == 0) {
    PrintFile("/proc/self/status");
    PrintFile("/proc/self/maps");
  }
  MPI_Finalize();
  return 0;
}
