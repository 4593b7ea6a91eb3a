// Has every kind of operation fill memory that was never initialised, and then branches on all that
// arrived, so that a memory checker speaks up if it missed the writing. With the argument
// "mistakes" or "freed" it makes mistakes of its own instead, which the checker must still find.
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

static int rank;
static int peer;

static int* Fresh(int count) { return malloc(sizeof(int) * count); }

static int* Filled(int count, int value) {
  int* data = Fresh(count);
  for (int i = 0; i < count; ++i) data[i] = value;
  return data;
}

static void Expect(const int* data, int count, int stride, int value) {
  for (ptrdiff_t i = 0; i < count; ++i) CHECK_EQ(data[i * stride], value);
}

static void ExpectAndFree(int* data, int count, int value) {
  Expect(data, count, 1, value);
  free(data);
}

static void Spoil(int* data, int count) {
  int* fresh = Fresh(count);
  // Through MPI, which a compiler cannot see into.
  int position = 0;
  CHECK_OK(MPI_Pack(fresh, count, MPI_INT, data, count * sizeof(int), &position, MPI_COMM_SELF));
  free(fresh);
}

// A system call is shown all of it.
static void Print(const int* data, int count) {
  const int null = open("/dev/null", O_WRONLY);
  CHECK_EQ(write(null, data, sizeof(int) * count), sizeof(int) * count);
  close(null);
}

static MPI_Datatype EveryOther(int count) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_vector(count, 1, 2, MPI_INT, &type));
  CHECK_OK(MPI_Type_commit(&type));
  return type;
}

static void Exchange(const int* sent, int count, void* into, int room, MPI_Datatype type) {
  CHECK_OK(MPI_Sendrecv(sent, count, MPI_INT, peer, 0, into, room, type, peer, 0, MPI_COMM_WORLD,
                        MPI_STATUS_IGNORE));
}

static void Messages(const int* own, int count) {
  // Programs send padding, which is no mistake.
  int* data = Fresh(count);
  int* padding = Fresh(count);
  Exchange(padding, count, data, count, MPI_INT);
  free(padding);
  free(data);

  for (int sender = 0; sender < 2; ++sender) {
    if (rank == sender) {
      CHECK_OK(MPI_Send(own, count, MPI_INT, peer, 0, MPI_COMM_WORLD));
      continue;
    }
    MPI_Message message = MPI_MESSAGE_NULL;
    CHECK_OK(MPI_Mprobe(peer, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE));
    data = Fresh(count);
    CHECK_OK(MPI_Mrecv(data, count, MPI_INT, &message, MPI_STATUS_IGNORE));
    ExpectAndFree(data, count, peer);
  }

  MPI_Datatype strided = EveryOther(count);
  data = Fresh(2 * count);
  Exchange(own, count, data, 1, strided);
  Expect(data, count, 2, peer);
  free(data);
  CHECK_OK(MPI_Type_free(&strided));

  CHECK_OK(MPI_Alloc_mem(sizeof(int) * count, MPI_INFO_NULL, &data));
  Spoil(data, count);
  Exchange(own, count, data, count, MPI_INT);
  Print(data, count);
  CHECK_OK(MPI_Free_mem(data));
}

static void Requests(const int* own, int count) {
  MPI_Request requests[2];
  int* data = Fresh(count);
  CHECK_OK(MPI_Irecv(data, count, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[0]));
  CHECK_OK(MPI_Request_free(&requests[0]));
  CHECK_OK(MPI_Isend(own, count, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[1]));
  CHECK_OK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  int* later = Fresh(count);
  Exchange(own, count, later, count, MPI_INT);
  ExpectAndFree(later, count, peer);
  ExpectAndFree(data, count, peer);

  data = Fresh(count);
  CHECK_OK(MPI_Psend_init(own, 2, count / 2, MPI_INT, peer, 2, MPI_COMM_WORLD, MPI_INFO_NULL,
                          &requests[0]));
  CHECK_OK(MPI_Precv_init(data, 2, count / 2, MPI_INT, peer, 2, MPI_COMM_WORLD, MPI_INFO_NULL,
                          &requests[1]));
  for (int round = 0; round < 2; ++round) {
    Spoil(data, count);
    CHECK_OK(MPI_Startall(2, requests));
    CHECK_OK(MPI_Pready_range(0, 1, requests[0]));
    MPI_Status statuses[2];
    CHECK_OK(MPI_Waitall(2, requests, statuses));
    Expect(data, count, 1, peer);
  }
  CHECK_OK(MPI_Request_free(&requests[0]));
  CHECK_OK(MPI_Request_free(&requests[1]));
  free(data);
}

static void Add(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(*type == MPI_INT);
  for (int i = 0; i < *count; ++i) {
    CHECK(((int*)in)[i] + ((int*)inout)[i] == 1);
    ((int*)inout)[i] = 1;
  }
}

static void Collectives(const int* own, int count) {
  int* data = rank == 1 ? Filled(count, 7) : Fresh(count);
  CHECK_OK(MPI_Bcast(data, count, MPI_INT, 1, MPI_COMM_WORLD));
  ExpectAndFree(data, count, 7);

  MPI_Op ops[] = {MPI_SUM, MPI_OP_NULL};
  CHECK_OK(MPI_Op_create(Add, 1, &ops[1]));
  for (int i = 0; i < 2; ++i) {
    data = Fresh(count);
    CHECK_OK(MPI_Allreduce(own, data, count, MPI_INT, ops[i], MPI_COMM_WORLD));
    ExpectAndFree(data, count, 1);
  }
  CHECK_OK(MPI_Op_free(&ops[1]));

  MPI_Request request = MPI_REQUEST_NULL;
  data = Fresh(2 * count);
  CHECK_OK(MPI_Allgather_init(own, count, MPI_INT, data, count, MPI_INT, MPI_COMM_WORLD,
                              MPI_INFO_NULL, &request));
  for (int round = 0; round < 2; ++round) {
    Spoil(data, 2 * count);
    CHECK_OK(MPI_Start(&request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    Expect(data, count, 1, 0);
    Expect(data + count, count, 1, 1);
  }
  CHECK_OK(MPI_Request_free(&request));
  free(data);

  MPI_Comm reversed = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, peer, &reversed));
  CHECK_EQ(RankIn(reversed), peer);
  CHECK_OK(MPI_Comm_free(&reversed));
}

// `exposed` is this rank's part of the window, and `there` is where the peer's starts.
static void Accesses(const int* own, int count, MPI_Win win, int* exposed, MPI_Aint there) {
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win));
  CHECK_OK(MPI_Put(own, count, MPI_INT, peer, there, count, MPI_INT, win));
  CHECK_OK(MPI_Win_unlock(peer, win));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  Expect(exposed, count, 1, peer);

  Spoil(exposed, count);
  CHECK_OK(MPI_Win_fence(0, win));
  CHECK_OK(MPI_Put(own, count, MPI_INT, peer, there, count, MPI_INT, win));
  CHECK_OK(MPI_Win_fence(0, win));
  Print(exposed, count);

  int* data = Fresh(count);
  CHECK_OK(MPI_Get(data, count, MPI_INT, peer, there, count, MPI_INT, win));
  CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  ExpectAndFree(data, count, rank);
}

static void Windows(const int* own, int count) {
  const MPI_Aint bytes = (MPI_Aint)sizeof(int) * count;
  MPI_Win win = MPI_WIN_NULL;
  int* exposed = Fresh(count);
  CHECK_OK(MPI_Win_create(exposed, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  Accesses(own, count, win, exposed, 0);
  CHECK_OK(MPI_Win_free(&win));

  Spoil(exposed, count);
  MPI_Aint address = 0;
  CHECK_OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  CHECK_OK(MPI_Win_attach(win, exposed, bytes));
  CHECK_OK(MPI_Get_address(exposed, &address));
  CHECK_OK(MPI_Sendrecv_replace(&address, 1, MPI_AINT, peer, 0, peer, 0, MPI_COMM_WORLD,
                                MPI_STATUS_IGNORE));
  Accesses(own, count, win, exposed, address);
  CHECK_OK(MPI_Win_free(&win));
  free(exposed);

  CHECK_OK(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win));
  Accesses(own, count, win, exposed, 0);
  CHECK_OK(MPI_Win_free(&win));

  MPI_Comm node = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  CHECK_OK(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, node, &exposed, &win));
  memcpy(exposed, own, bytes);
  CHECK_OK(MPI_Barrier(node));
  Print(exposed - (ptrdiff_t)count * RankIn(node), count * SizeOf(node));
  CHECK_OK(MPI_Win_free(&win));
  CHECK_OK(MPI_Comm_free(&node));
}

static void Files(const int* own, int count) {
  const MPI_Offset bytes = (MPI_Offset)sizeof(int) * count;
  MPI_File file = MPI_FILE_NULL;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "scratch",
                         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file));
  CHECK_OK(MPI_File_write_at_all(file, rank * bytes, own, count, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  int* data = Fresh(count);
  CHECK_OK(MPI_File_read_at(file, peer * bytes, data, count, MPI_INT, MPI_STATUS_IGNORE));
  ExpectAndFree(data, count, peer);
  data = Fresh(count);
  CHECK_OK(MPI_File_read_at_all(file, peer * bytes, data, count, MPI_INT, MPI_STATUS_IGNORE));
  ExpectAndFree(data, count, peer);
  CHECK_OK(MPI_File_close(&file));
}

static void ReadBeyondMessage(const int* own) {
  int* data = Fresh(4);
  Exchange(own, 3, data, 4, MPI_INT);
  Print(data, 4);
  free(data);
}

static void ReadHole(const int* own) {
  MPI_Datatype strided = EveryOther(2);
  int* data = Fresh(3);
  Exchange(own, 2, data, 1, strided);
  Print(data, 3);
  free(data);
  CHECK_OK(MPI_Type_free(&strided));
}

static void ReceiveBeyondAllocation(const int* own) {
  int* data = Fresh(3);
  Exchange(own, 4, data, 4, MPI_INT);
  free(data);
}

static void SendFreed(void) {
  int* volatile data = Filled(100, 0);
  int* into = Fresh(100);
  free(data);
  Exchange(data, 100, into, 100, MPI_INT);  // NOLINT(clang-analyzer-unix.Malloc)
  free(into);
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  CHECK_EQ(SizeOf(MPI_COMM_WORLD), 2);
  rank = RankIn(MPI_COMM_WORLD);
  peer = 1 - rank;
  const int counts[] = {4, 40000};
  int* own = Filled(counts[1], rank);
  if (argc > 1 && strcmp(argv[1], "freed") == 0) {
    SendFreed();
  } else if (argc > 1) {
    ReadBeyondMessage(own);
    ReadHole(own);
    ReceiveBeyondAllocation(own);
  }
  for (int i = 0; i < 2 && argc == 1; ++i) {
    Messages(own, counts[i]);
    Requests(own, counts[i]);
    Collectives(own, counts[i]);
    Windows(own, counts[i]);
    Files(own, counts[i]);
  }
  free(own);
  CHECK_OK(MPI_Finalize());
  return 0;
}
