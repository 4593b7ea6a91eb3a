// A user's program, in C or C++. It says which MPI it runs on, and the sum of the ranks.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  int rank = 0;
  int sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Get_library_version(library, &length);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%.4s %d\n", library, sum);
  return MPI_Finalize();
}
