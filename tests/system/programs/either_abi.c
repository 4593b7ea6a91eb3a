// Uses every sort of value that differs between the ABIs, in calls that involve all ranks, so that
// ranks built for different ABIs must agree on their meaning. Only the standard's names are used.
// Each rank prints the version of the standard ABI that its library has.
#include <string.h>

#include "tests/check.h"

static int rank;
static int size;
static int next;
static int previous;

static int CountIn(const MPI_Status* status, MPI_Datatype type) {
  int count = -1;
  CHECK_OK(MPI_Get_count(status, type, &count));
  return count;
}

static void Messages(void) {
  int received[4] = {0};
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  CHECK_OK(
      MPI_Irecv(received, 4, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[2]));
  CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  CHECK_OK(MPI_Ibsend(&rank, 1, MPI_INT, next, 7, MPI_COMM_WORLD, &requests[0]));
  CHECK_OK(MPI_Waitall(3, requests, statuses));
  CHECK(requests[0] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
  CHECK(statuses[1].MPI_SOURCE == MPI_ANY_SOURCE && statuses[1].MPI_TAG == MPI_ANY_TAG);
  CHECK(statuses[2].MPI_SOURCE == previous && statuses[2].MPI_TAG == 7);
  CHECK(received[0] == previous && CountIn(&statuses[2], MPI_INT) == 1);
  CHECK_EQ(CountIn(&statuses[2], MPI_DOUBLE), MPI_UNDEFINED);
  CHECK_OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
  void* buffer = NULL;
  CHECK_OK(MPI_Buffer_detach(&buffer, received));
  CHECK(buffer == MPI_BUFFER_AUTOMATIC);

  MPI_Message message = MPI_MESSAGE_NULL;
  CHECK_OK(MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE));
  CHECK(message == MPI_MESSAGE_NO_PROC);
  CHECK_OK(MPI_Mrecv(NULL, 0, MPI_INT, &message, statuses));
  CHECK(message == MPI_MESSAGE_NULL && statuses[0].MPI_SOURCE == MPI_PROC_NULL);
}

// What is a constant in one ABI is only a number in the other.
static void Statuses(void) {
  MPI_Status status = {0};
  MPI_Count count = 0;
  int cancelled = 0;
  for (int number = -5; number < 1; ++number) {
    status.MPI_SOURCE = status.MPI_TAG = number;
    CHECK_OK(MPI_Status_set_cancelled(&status, 1));
    CHECK(status.MPI_SOURCE == number && status.MPI_TAG == number);
  }
  CHECK_OK(MPI_Status_set_elements_c(&status, MPI_BYTE, (MPI_Count)1 << 40));
  CHECK_OK(MPI_Get_count_c(&status, MPI_BYTE, &count));
  CHECK_OK(MPI_Test_cancelled(&status, &cancelled));
  CHECK(count == (MPI_Count)1 << 40 && cancelled);
}

static void Add(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(*type == MPI_LONG);
  for (int i = 0; i < *count; ++i) ((long*)inout)[i] += ((long*)in)[i];
}

static void Collectives(void) {
  struct {
    double value;
    int index;
  } best = {rank, rank};
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD));
  CHECK_EQ(best.index, size - 1);
  MPI_Op add = MPI_OP_NULL;
  long sum = 1;
  CHECK_OK(MPI_Op_create(Add, 1, &add));
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, add, MPI_COMM_WORLD));
  CHECK_OK(MPI_Op_free(&add));
  CHECK(sum == size && add == MPI_OP_NULL);

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  int value = rank == 0 ? 42 : 0;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
  CHECK_OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter));
  const int root = rank % 2 == 1 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  CHECK_OK(MPI_Bcast(&value, 1, MPI_INT, root, inter));
  CHECK_EQ(value, root == MPI_PROC_NULL ? 0 : 42);
  CHECK_OK(MPI_Comm_free(&inter));
  CHECK_OK(MPI_Comm_free(&half));
  CHECK(half == MPI_COMM_NULL);
}

static void Communicators(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  int result = 0;
  int* io = NULL;
  int found = 0;
  CHECK_OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, &io, &found));
  CHECK(found && *io == MPI_ANY_SOURCE);
  CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm));
  CHECK(MPI_Comm_fromint(MPI_Comm_toint(comm)) == comm);
  CHECK_OK(MPI_Comm_free(&comm));

  int key = MPI_KEYVAL_INVALID;
  CHECK_OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL));
  CHECK_OK(MPI_Comm_set_attr(MPI_COMM_WORLD, key, &result));
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  CHECK_OK(MPI_Comm_get_attr(comm, key, &io, &found));
  CHECK(found && io == &result);
  CHECK_OK(MPI_Comm_compare(comm, MPI_COMM_WORLD, &result));
  CHECK_EQ(result, MPI_CONGRUENT);
  CHECK_OK(MPI_Comm_free_keyval(&key));
  CHECK_EQ(key, MPI_KEYVAL_INVALID);
  CHECK_OK(MPI_Comm_free(&comm));

  int* volatile unweighted = MPI_UNWEIGHTED;  // Or GCC warns of reading from it.
  int degree = 0;
  CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, unweighted, 1, &next,
                                          unweighted, MPI_INFO_NULL, 0, &comm));
  CHECK_OK(MPI_Topo_test(comm, &result));
  CHECK_OK(MPI_Dist_graph_neighbors_count(comm, &degree, &degree, &found));
  CHECK(result == MPI_DIST_GRAPH && !found);
  CHECK_OK(MPI_Comm_free(&comm));
}

static void Windows(void) {
  int* own = NULL;
  int* flavor = NULL;
  int found = 0;
  MPI_Win win = MPI_WIN_NULL;
  CHECK_OK(MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win));
  CHECK_OK(MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &found));
  CHECK(found && *flavor == MPI_WIN_FLAVOR_ALLOCATE);
  *own = 100;
  CHECK_OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
  CHECK_OK(MPI_Accumulate(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, win));
  CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win));
  CHECK_EQ(*own, 100 + previous);
  CHECK_OK(MPI_Win_unlock(rank, win));
  CHECK_OK(MPI_Win_free(&win));
}

static void Files(void) {
  MPI_Datatype column = MPI_DATATYPE_NULL;
  const int length = 2 * size;
  const int distribution = MPI_DISTRIBUTE_CYCLIC;
  const int argument = MPI_DISTRIBUTE_DFLT_DARG;
  CHECK_OK(MPI_Type_create_darray(size, rank, 1, &length, &distribution, &argument, &size,
                                  MPI_ORDER_C, MPI_INT, &column));
  CHECK_OK(MPI_Type_commit(&column));
  int integers[8];
  MPI_Datatype old = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_get_contents(column, 8, 0, 1, integers, NULL, &old));
  CHECK(integers[4] == distribution && integers[5] == argument && integers[7] == MPI_ORDER_C);
  CHECK(old == MPI_INT);

  MPI_File file = MPI_FILE_NULL;
  const int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  int values[] = {rank, size + rank};
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "data", amode, MPI_INFO_NULL, &file));
  CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, column, "external32", MPI_INFO_NULL));
  CHECK_OK(MPI_File_write_all(file, values, 2, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_OK(MPI_File_seek(file, -2, MPI_SEEK_END));
  CHECK_OK(MPI_File_read(file, values, 2, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(values[0] == length - 2 && values[1] == length - 1);
  CHECK_OK(MPI_File_close(&file));
  CHECK(file == MPI_FILE_NULL);
  CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
  CHECK_OK(MPI_Type_free(&column));
}

static int handled;

static void Handle(MPI_Comm* comm, int* code, ...) {
  CHECK(*comm == MPI_COMM_WORLD);
  handled = *code;
}

static void Errors(void) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  CHECK_OK(MPI_Comm_create_errhandler(Handle, &handler));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler));
  CHECK_OK(MPI_Errhandler_free(&handler));
  CHECK_CLASS(MPI_Bcast(NULL, 0, MPI_INT, size, MPI_COMM_WORLD), MPI_ERR_ROOT);
  CHECK_CLASS(handled, MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  CHECK_OK(MPI_Error_string(handled, text, &length));
  CHECK(strstr(text, "MPI_COMM_NULL") != NULL);
  int added = 0;
  CHECK_OK(MPI_Add_error_class(&added));
  CHECK(added > MPI_ERR_LASTCODE);
}

int main(int argc, char** argv) {
  int level = 0;
  CHECK_OK(MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level));
  CHECK_EQ(level, MPI_THREAD_SERIALIZED);
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  Messages();
  Statuses();
  Collectives();
  Communicators();
  Windows();
  Files();
  Errors();
  int major = 0;
  int minor = 0;
  CHECK_OK(MPI_Abi_get_version(&major, &minor));
  printf("%d.%d\n", major, minor);
  CHECK_OK(MPI_Finalize());
  return 0;
}
