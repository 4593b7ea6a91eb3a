// The algorithms that only a larger job selects: Bruck's all-to-all, recursive halving, rings, and
// trees of several levels.
// ranks: 18
// nodes: 9
#include "tests/mpi/collective_checks.h"

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  MakeShapes();
  MakeOperations();
  const int rank = RankIn(MPI_COMM_WORLD);
  TryAll(MPI_COMM_WORLD, 1000, 4, 160'000);

  // The even ranks and then the odd ones, so that no node's ranks are consecutive.
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, rank % 2, &comm));
  TryAll(comm, 2000, 4, 500);
  CHECK_OK(MPI_Comm_free(&comm));

  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comm));
  CHECK_OK(MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter));
  TryAll(inter, 3000, 2, 500);
  CHECK_OK(MPI_Comm_free(&inter));
  CHECK_OK(MPI_Comm_free(&comm));
  CHECK_OK(MPI_Finalize());
}
