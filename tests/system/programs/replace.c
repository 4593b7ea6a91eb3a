// Twice, the last rank is lost and the others spawn a replacement. With the argument "worker" the
// first takes its node with it. Each rank of the last communicator prints "whole".
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

static MPI_Comm Merge(MPI_Comm inter, int is_new) {
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
  CHECK_OK(MPI_Intercomm_merge(inter, is_new, &merged));
  CHECK_OK(MPI_Comm_free(&inter));
  return merged;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  MPI_Comm comm = parent == MPI_COMM_NULL ? MPI_COMM_WORLD : Merge(parent, 1);
  for (int losses = 0;; ++losses) {
    int sum = RankIn(comm);
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(sum, 3);
    CHECK_OK(MPI_Bcast(&losses, 1, MPI_INT, 0, comm));
    MPIX_Comm_agree(comm, &sum);
    if (losses == 2) break;
    if (RankIn(comm) == 2) {
      kill(argc > 1 && strcmp(argv[1], "worker") == 0 ? getppid() : getpid(), SIGKILL);
      pause();
    }
    CHECK_CLASS(MPI_Barrier(comm), MPIX_ERR_PROC_FAILED);
    MPI_Comm shrunk = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    CHECK_OK(MPIX_Comm_shrink(comm, &shrunk));
    if (comm != MPI_COMM_WORLD) CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, shrunk, &inter,
                            MPI_ERRCODES_IGNORE));
    CHECK_OK(MPI_Comm_free(&shrunk));
    comm = Merge(inter, 0);
  }
  CHECK_OK(MPI_Comm_free(&comm));
  CHECK_OK(MPI_Finalize());
  puts("whole");
  return 0;
}
