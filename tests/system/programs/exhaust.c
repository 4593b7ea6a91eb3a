// exhaust WHAT: uses up something, prints how many it got and the error, gives them back, and shows
// that MPI still works.
#include <string.h>

#include "tests/check.h"

static void Report(long count, int error) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(error, text, &length);
  printf("%ld %s\n", count, text);
  fflush(stdout);
}

static void NestDatatypes(void) {
  MPI_Datatype type = MPI_CHAR;
  long depth = 0;
  for (MPI_Datatype outer;; type = outer, ++depth) {
    const int error = MPI_Type_create_resized(type, 0, depth + 2, &outer);
    if (depth != 0) MPI_Type_free(&type);
    if (error != MPI_SUCCESS) {
      Report(depth, error);
      return;
    }
  }
}

static void MakeRequests(void) {
  MPI_Request* requests = malloc(sizeof(MPI_Request) << 20);
  long count = 0;
  int error = MPI_SUCCESS;
  while (error == MPI_SUCCESS) {
    CHECK(count < 1 << 20);
    error = MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[count++]);
  }
  Report(--count, error);
  while (count != 0) MPI_Request_free(&requests[--count]);
  free(requests);
}

static void AllocateMemory(void) {
  void* newest = NULL;
  long count = 0;
  int error = MPI_SUCCESS;
  for (void** block; (error = MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &block)) == MPI_SUCCESS;) {
    *block = newest;
    newest = block;
    CHECK(++count < 2048);
  }
  Report(count, error);
  for (void* older; newest != NULL; newest = older) {
    older = *(void**)newest;
    MPI_Free_mem(newest);
  }
}

static void OpenFiles(void) {
  enum { kMost = 1000 };
  MPI_File files[kMost];
  long count = 0;
  int error = MPI_SUCCESS;
  while (error == MPI_SUCCESS) {
    CHECK(count < kMost);
    error = MPI_File_open(MPI_COMM_SELF, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                          &files[count++]);
  }
  Report(--count, error);
  while (count != 0) CHECK_OK(MPI_File_close(&files[--count]));
}

static void CountRanks(void) {
  static int ranks;
  ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQ(ranks, SizeOf(MPI_COMM_WORLD));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CountRanks();
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (RankIn(MPI_COMM_WORLD) == 0) {
    if (strcmp(argv[1], "depth") == 0) NestDatatypes();
    if (strcmp(argv[1], "requests") == 0) MakeRequests();
    if (strcmp(argv[1], "memory") == 0) AllocateMemory();
    if (strcmp(argv[1], "files") == 0) OpenFiles();
  }
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  CountRanks();
  MPI_Finalize();
  return 0;
}
