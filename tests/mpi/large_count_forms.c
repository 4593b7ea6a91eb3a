// The `_c` forms of point-to-point, packing, one-sided and file calls each move the right data.
// ranks: 2
#include <string.h>

#include "tests/check.h"

enum { kCount = 3 };

static int rank;
static int peer;
static int round_number;
static int out[kCount];
static int in[kCount];

// Every check has data of its own.
static void NextRound(void) {
  ++round_number;
  for (int i = 0; i < kCount; ++i) out[i] = 100 * round_number + 10 * rank + i;
  memset(in, 0, sizeof in);
}

static void ExpectFrom(const int* data, int origin) {
  for (int i = 0; i < kCount; ++i) CHECK_EQ(data[i], 100 * round_number + 10 * origin + i);
}

static void ExpectCount(const MPI_Status* status) {
  MPI_Count elements = 0;
  CHECK_OK(MPI_Get_elements_c(status, MPI_INT, &elements));
  CHECK_EQ(elements, kCount);
}

static void Await(MPI_Request* request) { CHECK_OK(MPI_Wait(request, MPI_STATUS_IGNORE)); }

#define TO_PEER out, kCount, MPI_INT, peer, 5, MPI_COMM_WORLD
#define FROM_PEER in, kCount, MPI_INT, peer, 5, MPI_COMM_WORLD

// In the order of the modes: standard, buffered, synchronous, ready.
static void Sends(void) {
  typedef int Blocking(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
  typedef int Started(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
  Blocking* const blocking[] = {MPI_Send_c, MPI_Bsend_c, MPI_Ssend_c, MPI_Rsend_c};
  Started* const started[] = {MPI_Isend_c,      MPI_Ibsend_c,    MPI_Issend_c,
                              MPI_Irsend_c,     MPI_Send_init_c, MPI_Bsend_init_c,
                              MPI_Ssend_init_c, MPI_Rsend_init_c};
  static char buffer[4 * (sizeof out + MPI_BSEND_OVERHEAD)];
  CHECK_OK(MPI_Buffer_attach_c(buffer, sizeof buffer));
  MPI_Request receive = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Recv_init_c(FROM_PEER, &receive));
  for (int form = 0; form < 12; ++form) {
    NextRound();
    CHECK_OK(MPI_Start(&receive));
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    MPI_Request send = MPI_REQUEST_NULL;
    CHECK_OK(form < 4 ? blocking[form](TO_PEER) : started[form - 4](TO_PEER, &send));
    if (form >= 8) CHECK_OK(MPI_Start(&send));
    Await(&send);
    if (form >= 8) CHECK_OK(MPI_Request_free(&send));
    Await(&receive);
    ExpectFrom(in, peer);
  }
  CHECK_OK(MPI_Request_free(&receive));
  void* address = NULL;
  MPI_Count size = 0;
  CHECK_OK(MPI_Buffer_detach_c(&address, &size));
  CHECK(address == buffer && size == sizeof buffer);
}

static void Receives(void) {
  for (int form = 0; form < 3; ++form) {
    NextRound();
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    CHECK_OK(MPI_Isend_c(TO_PEER, &send));
    if (form != 0) CHECK_OK(MPI_Mprobe(peer, 5, MPI_COMM_WORLD, &message, &status));
    CHECK_OK(form == 0   ? MPI_Recv_c(FROM_PEER, &status)
             : form == 1 ? MPI_Mrecv_c(in, kCount, MPI_INT, &message, &status)
                         : MPI_Imrecv_c(in, kCount, MPI_INT, &message, &receive));
    Await(&receive);
    Await(&send);
    ExpectCount(&status);
    ExpectFrom(in, peer);
  }
}

static void Exchanges(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  NextRound();
  CHECK_OK(MPI_Sendrecv_c(out, kCount, MPI_INT, peer, 5, FROM_PEER, MPI_STATUS_IGNORE));
  ExpectFrom(in, peer);
  CHECK_OK(MPI_Sendrecv_replace_c(in, kCount, MPI_INT, peer, 5, peer, 5, MPI_COMM_WORLD,
                                  MPI_STATUS_IGNORE));
  ExpectFrom(in, rank);
  NextRound();
  CHECK_OK(MPI_Isendrecv_c(out, kCount, MPI_INT, peer, 5, FROM_PEER, &request));
  Await(&request);
  ExpectFrom(in, peer);
  CHECK_OK(
      MPI_Isendrecv_replace_c(in, kCount, MPI_INT, peer, 5, peer, 5, MPI_COMM_WORLD, &request));
  Await(&request);
  ExpectFrom(in, rank);
}

// The library keeps only accounts of an attached buffer, so these need not exist in full.
static void BuffersOfObjects(void) {
  const MPI_Count huge = (MPI_Count)5 << 30;
  void* address = NULL;
  MPI_Count size = 0;
  CHECK_OK(MPI_Comm_attach_buffer_c(MPI_COMM_SELF, out, huge));
  CHECK_OK(MPI_Comm_detach_buffer_c(MPI_COMM_SELF, &address, &size));
  CHECK(address == out && size == huge);
  MPI_Session session = MPI_SESSION_NULL;
  CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  CHECK_OK(MPI_Session_attach_buffer_c(session, in, huge + 1));
  CHECK_OK(MPI_Session_detach_buffer_c(session, &address, &size));
  CHECK(address == in && size == huge + 1);
  CHECK_OK(MPI_Session_finalize(&session));
}

static void Datatypes(void) {
  const MPI_Count count = (MPI_Count)3 << 30;
  MPI_Datatype run = MPI_DATATYPE_NULL;
  MPI_Datatype padded = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_contiguous_c(count, MPI_INT, &run));
  CHECK_OK(MPI_Type_create_resized_c(run, -count, 8 * count, &padded));
  MPI_Count lower = 1;
  MPI_Count size = 0;
  CHECK_OK(MPI_Type_size_c(padded, &size));
  CHECK_EQ(size, 4 * count);
  CHECK_OK(MPI_Type_get_extent_c(padded, &lower, &size));
  CHECK(lower == -count && size == 8 * count);
  CHECK_OK(MPI_Type_get_true_extent_c(padded, &lower, &size));
  CHECK(lower == 0 && size == 4 * count);
  CHECK_OK(MPI_Pack_external_size_c("external32", count, MPI_SHORT, &size));
  CHECK_EQ(size, 2 * count);
  CHECK_OK(MPI_Type_free(&padded));
  CHECK_OK(MPI_Type_free(&run));

  NextRound();
  unsigned char packed[2 * sizeof out];
  MPI_Count at = 0;
  CHECK_OK(MPI_Pack_c(out, kCount, MPI_INT, packed, sizeof packed, &at, MPI_COMM_SELF));
  CHECK_OK(MPI_Pack_external_c("external32", out, kCount, MPI_INT, packed, sizeof packed, &at));
  CHECK_EQ(at, sizeof packed);
  CHECK_EQ(packed[sizeof out + 3], out[0] & 0xff);
  at = 0;
  CHECK_OK(MPI_Unpack_c(packed, sizeof packed, &at, in, kCount, MPI_INT, MPI_COMM_SELF));
  ExpectFrom(in, rank);
  memset(in, 0, sizeof in);
  CHECK_OK(MPI_Unpack_external_c("external32", packed, sizeof packed, &at, in, kCount, MPI_INT));
  ExpectFrom(in, rank);
}

#define OUT out, kCount, MPI_INT
#define IN in, kCount, MPI_INT
#define TARGET peer, 0, kCount, MPI_INT

static int Store(int form, MPI_Win win, MPI_Request* request) {
  switch (form) {
    case 0:
      return MPI_Put_c(OUT, TARGET, win);
    case 1:
      return MPI_Rput_c(OUT, TARGET, win, request);
    case 2:
      return MPI_Accumulate_c(OUT, TARGET, MPI_MAX, win);
    default:
      return MPI_Raccumulate_c(OUT, TARGET, MPI_MAX, win, request);
  }
}

static int Fetch(int form, MPI_Win win, MPI_Request* request) {
  switch (form) {
    case 0:
      return MPI_Get_c(IN, TARGET, win);
    case 1:
      return MPI_Rget_c(IN, TARGET, win, request);
    case 2:
      return MPI_Get_accumulate_c(OUT, IN, TARGET, MPI_SUM, win);
    default:
      return MPI_Rget_accumulate_c(OUT, IN, TARGET, MPI_MIN, win, request);
  }
}

static void Accesses(MPI_Win win) {
  CHECK_OK(MPI_Win_lock_all(0, win));
  for (int form = 0; form < 4; ++form) {
    NextRound();
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK_OK(Store(form, win, &request));
    Await(&request);
    CHECK_OK(MPI_Win_flush(peer, win));
    CHECK_OK(Fetch(form, win, &request));
    Await(&request);
    CHECK_OK(MPI_Win_flush(peer, win));
    ExpectFrom(in, rank);
    CHECK_OK(MPI_Put_c(OUT, TARGET, win));
    CHECK_OK(MPI_Win_flush(peer, win));
  }
  CHECK_OK(MPI_Win_unlock_all(win));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
}

static void Windows(void) {
  int own[kCount];
  int* base = NULL;
  MPI_Win win = MPI_WIN_NULL;
  CHECK_OK(MPI_Win_create_c(own, sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  Accesses(win);
  ExpectFrom(own, peer);
  CHECK_OK(MPI_Win_free(&win));
  CHECK_OK(MPI_Win_allocate_c(sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
  Accesses(win);
  ExpectFrom(base, peer);
  CHECK_OK(MPI_Win_free(&win));

  const MPI_Aint huge = (MPI_Aint)1 << 40;
  int* found = NULL;
  MPI_Aint size = 0;
  MPI_Aint unit = 0;
  CHECK_OK(MPI_Win_allocate_shared_c(24, huge, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win));
  CHECK_OK(MPI_Win_shared_query_c(win, 0, &size, &unit, &found));
  CHECK(size == 24 && unit == huge && found == base);
  CHECK_OK(MPI_Win_free(&win));
}

static MPI_File file;
static MPI_Offset place;

static void Rewind(void) {
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_OK(MPI_File_seek(file, place, MPI_SEEK_SET));
  CHECK_OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
}

// `write` and `read` are statements that leave a status, or a request that gives one.
#define ROUND_TRIP(write, read)                                             \
  do {                                                                      \
    MPI_Request request = MPI_REQUEST_NULL;                                 \
    MPI_Status status;                                                      \
    NextRound();                                                            \
    Rewind();                                                               \
    write;                                                                  \
    Await(&request);                                                        \
    Rewind();                                                               \
    read;                                                                   \
    if (request != MPI_REQUEST_NULL) CHECK_OK(MPI_Wait(&request, &status)); \
    ExpectCount(&status);                                                   \
    ExpectFrom(in, rank);                                                   \
  } while (0)

static void OpenFile(MPI_Comm comm, const char* name) {
  const int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  CHECK_OK(MPI_File_open(comm, name, amode, MPI_INFO_NULL, &file));
  CHECK_OK(MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL));
  place = (MPI_Offset)sizeof out * RankIn(comm);
}

static void FileOfBoth(void) {
  OpenFile(MPI_COMM_WORLD, "both");
  ROUND_TRIP(MPI_File_write_c(file, OUT, &status), MPI_File_read_c(file, IN, &status));
  ROUND_TRIP(MPI_File_write_all_c(file, OUT, &status), MPI_File_read_all_c(file, IN, &status));
  ROUND_TRIP(MPI_File_write_at_c(file, place, OUT, &status),
             MPI_File_read_at_all_c(file, place, IN, &status));
  ROUND_TRIP(MPI_File_write_ordered_c(file, OUT, &status),
             MPI_File_read_ordered_c(file, IN, &status));
  ROUND_TRIP(MPI_File_iwrite_c(file, OUT, &request), MPI_File_iread_all_c(file, IN, &request));
  ROUND_TRIP(MPI_File_iwrite_all_c(file, OUT, &request), MPI_File_iread_c(file, IN, &request));
  ROUND_TRIP(MPI_File_iwrite_at_c(file, place, OUT, &request),
             MPI_File_iread_at_all_c(file, place, IN, &request));
  ROUND_TRIP(MPI_File_iwrite_at_all_c(file, place, OUT, &request),
             MPI_File_iread_at_c(file, place, IN, &request));
}

static void SplitCollectives(void) {
  ROUND_TRIP(
      (MPI_File_write_all_begin_c(file, OUT), MPI_File_write_all_end(file, out, &status)),
      (MPI_File_read_ordered_begin_c(file, IN), MPI_File_read_ordered_end(file, in, &status)));
  ROUND_TRIP((MPI_File_write_at_all_begin_c(file, place, OUT),
              MPI_File_write_at_all_end(file, out, &status)),
             (MPI_File_read_all_begin_c(file, IN), MPI_File_read_all_end(file, in, &status)));
  ROUND_TRIP(
      (MPI_File_write_ordered_begin_c(file, OUT), MPI_File_write_ordered_end(file, out, &status)),
      (MPI_File_read_at_all_begin_c(file, place, IN), MPI_File_read_at_all_end(file, in, &status)));
  ROUND_TRIP(MPI_File_write_c(file, OUT, &status),
             (MPI_File_read_ordered_begin(file, IN), MPI_File_read_ordered_end(file, in, &status)));
  CHECK_OK(MPI_File_close(&file));
}

// Alone, so that the shared pointer's order is known.
static void FileOfOne(void) {
  OpenFile(MPI_COMM_SELF, rank == 0 ? "first" : "second");
  ROUND_TRIP(MPI_File_write_shared_c(file, OUT, &status),
             MPI_File_iread_shared_c(file, IN, &request));
  ROUND_TRIP(MPI_File_iwrite_shared_c(file, OUT, &request),
             MPI_File_read_shared_c(file, IN, &status));
  ROUND_TRIP(MPI_File_write_c(file, OUT, &status), MPI_File_iread_shared(file, IN, &request));
  CHECK_OK(MPI_File_get_position_shared(file, &place));
  CHECK_EQ(place, sizeof in);
  CHECK_OK(MPI_File_close(&file));
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  rank = RankIn(MPI_COMM_WORLD);
  peer = 1 - rank;
  Sends();
  Receives();
  Exchanges();
  BuffersOfObjects();
  Datatypes();
  Windows();
  FileOfBoth();
  SplitCollectives();
  FileOfOne();
  CHECK_OK(MPI_Finalize());
  return 0;
}
