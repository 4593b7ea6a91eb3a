// habits WHAT: does something ordinary that a test makes hard.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/check.h"

static int rank;

static MPI_File Open(MPI_Comm comm, const char* name) {
  MPI_File file = MPI_FILE_NULL;
  CHECK_OK(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  return file;
}

// The standard streams that were closed stay so, and what is written to them goes nowhere.
static void Print(const int was_closed[3]) {
  char port[MPI_MAX_PORT_NAME];
  MPI_File file = Open(MPI_COMM_WORLD, "data");
  CHECK_OK(MPI_Open_port(MPI_INFO_NULL, port));
  for (int fd = 0; fd < 3; ++fd) CHECK_EQ(fcntl(fd, F_GETFD) < 0, was_closed[fd]);
  for (int step = 0; step < 300; ++step) {
    int sum = 0;
    for (int fd = 0; fd < 3; ++fd) CHECK(!was_closed[fd] || write(fd, "progress\n", 9) < 0);
    CHECK_OK(MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    CHECK_EQ(sum, step * SizeOf(MPI_COMM_WORLD));
  }
  CHECK_OK(MPI_File_close(&file));
}

// All ranks have all of their files open, and an access under way on each, at once.
static void KeepFiles(void) {
  enum { kFiles = 200 };
  static MPI_File files[kFiles];
  static MPI_Request requests[kFiles];
  static int values[kFiles];
  char name[32];
  for (int i = 0; i < kFiles; ++i) {
    values[i] = rank * kFiles + i;
    snprintf(name, sizeof name, "part.%d", values[i]);
    files[i] = Open(MPI_COMM_SELF, name);
    CHECK(i % 2 == 0 || unlink(name) == 0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < kFiles; ++i) {
    CHECK_OK(MPI_File_iwrite_at(files[i], 0, &values[i], 1, MPI_INT, &requests[i]));
  }
  CHECK_OK(MPI_Waitall(kFiles, requests, MPI_STATUSES_IGNORE));
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < kFiles; ++i) {
    int value = -1;
    MPI_Offset bytes = 0;
    CHECK_OK(MPI_File_get_size(files[i], &bytes));
    CHECK_OK(MPI_File_read_at(files[i], 0, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(bytes == sizeof value && value == values[i]);
    CHECK_OK(MPI_File_close(&files[i]));
  }
}

// Takes far more shared memory than a small limit on the size of files would allow.
static void UseMemory(void) {
  enum { kBytes = 24 << 20 };
  char* own = NULL;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  CHECK_OK(MPI_Win_allocate_shared(kBytes, 1, MPI_INFO_NULL, node, (void*)&own, &window));
  memset(own, rank + 1, kBytes);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  const int size = SizeOf(MPI_COMM_WORLD);
  CHECK_OK(MPI_Bsend(own, kBytes, MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD));
  MPI_Status status;
  CHECK_OK(MPI_Recv(own, kBytes, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status));
  for (int i = 0; i < kBytes; ++i) CHECK_EQ(own[i], status.MPI_SOURCE + 1);
  CHECK_OK(MPI_Win_free(&window));
}

// The blocks fill the program's part of a small segment, and then come from the heap.
static void HoardMemory(void) {
  for (int i = 0; i < 256; ++i) {
    void* block = NULL;
    CHECK_OK(MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &block));
  }
  enum { kBytes = 8 << 20 };
  static char data[kBytes];
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  CHECK_OK(MPI_Bsend(data, kBytes, MPI_CHAR, 0, 0, MPI_COMM_SELF));
  CHECK_OK(MPI_Recv(data, kBytes, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, data, kBytes, MPI_CHAR, MPI_SUM, MPI_COMM_WORLD));
}

static void LockMemory(void) { CHECK_EQ(mlockall(MCL_CURRENT | MCL_FUTURE), 0); }

// Prints the MiB that are resident, though a large block has come and gone.
static void ShowLockedMemory(void) {
  void* block = NULL;
  CHECK_OK(MPI_Alloc_mem(1 << 29, MPI_INFO_NULL, &block));
  CHECK_OK(MPI_Free_mem(block));
  CHECK_OK(MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &block));
  MPI_Barrier(MPI_COMM_WORLD);
  LockMemory();
  MPI_Barrier(MPI_COMM_WORLD);
  long pages = 0;
  FILE* memory = fopen("/proc/self/statm", "r");
  CHECK_EQ(fscanf(memory, "%*d %ld", &pages), 1);
  fclose(memory);
  printf("%ld\n", pages * getpagesize() >> 20);
}

int main(int argc, char** argv) {
  int was_closed[3];
  for (int fd = 0; fd < 3; ++fd) was_closed[fd] = fcntl(fd, F_GETFD) < 0;
  if (strcmp(argv[1], "lock-first") == 0) LockMemory();
  MPI_Init(&argc, &argv);
  rank = RankIn(MPI_COMM_WORLD);
  if (strcmp(argv[1], "print") == 0) Print(was_closed);
  if (strcmp(argv[1], "files") == 0) KeepFiles();
  if (strcmp(argv[1], "memory") == 0) UseMemory();
  if (strcmp(argv[1], "hoard") == 0) HoardMemory();
  if (strncmp(argv[1], "lock", 4) == 0) ShowLockedMemory();
  MPI_Finalize();
  return 0;
}
