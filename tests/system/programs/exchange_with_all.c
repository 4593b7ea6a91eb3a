// exchange_with_all BYTES: each rank exchanges so much with every other, first with all at once and
// then with one at a time. Prints the MiB that the engine's part of the shared memory then takes.
#include "tests/check.h"
#include "tests/system/programs/segment.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  const int bytes = atoi(argv[1]);
  char* out = calloc(1, bytes);
  char* in = calloc(size, bytes);
  MPI_Request* requests = calloc(2 * (size_t)size, sizeof(MPI_Request));
  for (int round = 0; round < 10; ++round) {
    for (int i = 0; i < size; ++i) {
      MPI_Irecv(in + (size_t)i * bytes, bytes, MPI_BYTE, i, 0, MPI_COMM_WORLD, &requests[i]);
      MPI_Isend(out, bytes, MPI_BYTE, (rank + i) % size, 0, MPI_COMM_WORLD, &requests[size + i]);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    for (int i = 1; i < size; ++i) {
      MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + i) % size, 1, in, bytes, MPI_BYTE,
                   (rank + size - i) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%ld\n", SegmentBytes() >> 20);
  free(requests);
  free(in);
  free(out);
  MPI_Finalize();
  return 0;
}
