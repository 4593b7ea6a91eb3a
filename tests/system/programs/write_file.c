// write_file NAME MIB [sleep|slabs]: the ranks write so many MiB together, in interleaved blocks of
// ints that count up from 0, and read them back. Each prints every error as "CALL CLASS: STRING",
// and goes on. With `sleep` they print a line when the write has started, and stay out of MPI until
// the FIFO "signal" is opened. With `slabs` each rank has one block, and the write is blocking.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

enum { kBlock = 128 };

static int Succeeds(const char* call, int code) {
  if (code == MPI_SUCCESS) return 1;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  CHECK_OK(MPI_Error_string(code, text, &length));
  const int error_class = ErrorClass(code);
  printf("%s %s: %s\n", call,
         error_class == MPI_ERR_NO_SPACE ? "MPI_ERR_NO_SPACE"
         : error_class == MPI_ERR_QUOTA  ? "MPI_ERR_QUOTA"
         : error_class == MPI_ERR_ACCESS ? "MPI_ERR_ACCESS"
         : error_class == MPI_ERR_IO     ? "MPI_ERR_IO"
                                         : "other",
         text);
  return 0;
}

static int StartAndWait(MPI_File file, const int* data, int count, int sleeps) {
  MPI_Request request;
  CHECK_OK(MPI_File_iwrite_at_all(file, 0, data, count, MPI_INT, &request));
  if (sleeps) {
    puts("started");
    CHECK_EQ(close(open("signal", O_RDONLY)), 0);
  }
  return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void WriteAndRead(MPI_File file, int mebibytes, const char* how) {
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  const int count = (mebibytes << 18) / size;
  const int in_slabs = strcmp(how, "slabs") == 0;
  const int length = in_slabs ? count : kBlock;
  MPI_Datatype block;
  MPI_Datatype tile;
  CHECK_OK(MPI_Type_contiguous(length, MPI_INT, &block));
  CHECK_OK(MPI_Type_create_resized(block, 0, sizeof(int) * length * size, &tile));
  CHECK_OK(MPI_Type_commit(&tile));
  CHECK_OK(
      MPI_File_set_view(file, sizeof(int) * length * rank, MPI_INT, tile, "native", MPI_INFO_NULL));
  int* data = calloc(2 * count, sizeof(int));
  CHECK(data != NULL);
  for (int i = 0; i < count; ++i) data[i] = (i / length * size + rank) * length + i % length;

  if (Succeeds("write",
               in_slabs ? MPI_File_write_at_all(file, 0, data, count, MPI_INT, MPI_STATUS_IGNORE)
                        : StartAndWait(file, data, count, strcmp(how, "sleep") == 0))) {
    CHECK_OK(MPI_File_read_at_all(file, 0, data + count, count, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(memcmp(data, data + count, count * sizeof(int)) == 0);
    CHECK_OK(MPI_File_read_at(file, kBlock, data, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_EQ(data[0], data[kBlock]);
  }
  free(data);
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  CHECK(argc > 2);
  MPI_File file;
  if (Succeeds("open", MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR,
                                     MPI_INFO_NULL, &file))) {
    WriteAndRead(file, atoi(argv[2]), argc > 3 ? argv[3] : "");
    Succeeds("sync", MPI_File_sync(file));
    Succeeds("close", MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL);
  }
  CHECK_OK(MPI_Finalize());
  return 0;
}
