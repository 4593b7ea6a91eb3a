// bad_argument NAME: rank 1 calls MPI_Send with a bad value for that argument, under the default
// error handler, while the other ranks wait for it.
#include <string.h>

#include "tests/check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (RankIn(MPI_COMM_WORLD) == 1) {
    const char* bad = argv[1];
    const int value = 0;
    MPI_Send(&value, strcmp(bad, "count") == 0 ? -7 : 1,
             strcmp(bad, "datatype") == 0 ? MPI_DATATYPE_NULL : MPI_INT,
             strcmp(bad, "dest") == 0 ? 99 : 0, strcmp(bad, "tag") == 0 ? -42 : 0,
             strcmp(bad, "comm") == 0 ? (MPI_Comm)0x12345678 : MPI_COMM_WORLD);
    puts("the call returned");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
