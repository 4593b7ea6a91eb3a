// flood BYTES: rank 1 sends messages as fast as it can, up to 2 GiB, while rank 0 sleeps until its
// standard input ends. Then the sender stops, and rank 0 receives them all, in order. With a
// second argument rank 0 waits in MPI instead, for the message that comes last.
//
// The file "flood" holds two 64-bit words: the number sent so far, and whether to stop.
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "tests/check.h"

enum { kMore, kEnd };
enum { kEnvelopeBytes = 64 };  // The least that a queued message can be expected to cost.

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int count = atoi(argv[1]) / (int)sizeof(int64_t);
  int64_t* message = calloc(count, sizeof(int64_t));
  _Atomic int64_t* sent =
      mmap(NULL, 2 * sizeof *sent, PROT_READ | PROT_WRITE, MAP_SHARED, open("flood", O_RDWR), 0);
  CHECK(sent != MAP_FAILED);
  _Atomic int64_t* stop = sent + 1;

  if (RankIn(MPI_COMM_WORLD) == 1) {
    const int64_t most = (INT64_C(2) << 30) / (atoi(argv[1]) + kEnvelopeBytes);
    while (*sent < most && !*stop) {
      message[0] = message[count - 1] = *sent;
      MPI_Send(message, count, MPI_INT64_T, 0, kMore, MPI_COMM_WORLD);
      ++*sent;
    }
    MPI_Send(NULL, 0, MPI_INT64_T, 0, kEnd, MPI_COMM_WORLD);
  } else {
    if (argc > 2) MPI_Probe(1, kEnd, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(getchar(), EOF);
    *stop = 1;
    int64_t received = 0;
    for (;; ++received) {
      MPI_Status status;
      MPI_Recv(message, count, MPI_INT64_T, 1, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
      if (status.MPI_TAG == kEnd) break;
      CHECK_EQ(message[0], received);
      CHECK_EQ(message[count - 1], received);
    }
    CHECK_EQ(received, *sent);
  }
  free(message);
  MPI_Finalize();
  return 0;
}
