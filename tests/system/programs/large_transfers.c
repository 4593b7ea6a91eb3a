// large_transfers huge: one message of 3 GiB.
// large_transfers fork: transfers stay in flight while both ranks fork and call system().
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

static void Disturb(uint64_t* data, size_t words) {
  const pid_t child = fork();
  if (child == 0) {
    memset(data, 0xff, words * sizeof *data);
    _exit(0);
  }
  CHECK_EQ(system("exit 0"), 0);  // NOLINT(cert-env33-c): that is what is tested.
  CHECK_EQ(waitpid(child, NULL, 0), child);
}

static void Transfer(int rank, size_t bytes, int disturbed, uint64_t first) {
  const size_t words = bytes / sizeof(uint64_t);
  uint64_t* data = calloc(words, sizeof *data);
  MPI_Request request;
  MPI_Status status;
  if (rank == 0) {
    for (size_t i = 0; i < words; ++i) data[i] = first + i;
    MPI_Isend_c(data, (MPI_Count)bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Irecv_c(data, (MPI_Count)bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  }
  for (int done = 0; disturbed && !done; MPI_Request_get_status(request, &done, &status)) {
    Disturb(data, words);
  }
  MPI_Wait(&request, &status);
  MPI_Count received = 0;
  MPI_Get_count_c(&status, MPI_BYTE, &received);
  if (rank == 1) CHECK_EQ(received, bytes);
  for (size_t i = 0; i < words; ++i) CHECK_EQ(data[i], first + i);
  free(data);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = RankIn(MPI_COMM_WORLD);
  if (strcmp(argv[1], "huge") == 0) {
    Transfer(rank, (size_t)3 << 30, 0, 1);
  } else {
    for (int round = 0; round < 6; ++round) Transfer(rank, (size_t)1 << (14 + 2 * round), 1, round);
  }
  MPI_Finalize();
  return 0;
}
