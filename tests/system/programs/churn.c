// Makes and frees each kind of object thousands of times, and checks that the job's shared memory
// stays flat. One cache line lost by each rank in each round would show.
#include "tests/system/programs/segment.h"

enum { kRounds = 2000, kMostNewPages = 32, kTries = 4 };

static int words[2];
static int other;

static void Communicator(void) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
  MPI_Comm_set_name(comm, "short-lived");
  MPI_Comm_free(&comm);
}

static void BufferedSendOfDatatype(void) {
  MPI_Datatype type;
  MPI_Message message;
  MPI_Type_create_hvector(2, 1, 4, MPI_SHORT, &type);
  MPI_Type_commit(&type);
  MPI_Bsend(words, 1, type, other, 0, MPI_COMM_WORLD);
  MPI_Mprobe(other, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(words, 1, type, &message, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
}

static void PersistentRequests(void) {
  int sum = 0;
  MPI_Request requests[3];
  MPI_Allreduce_init(words, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests);
  MPI_Psend_init(words, 1, 1, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Precv_init(words + 1, 1, 1, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[2]);
  MPI_Startall(3, requests);
  MPI_Pready(0, requests[1]);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests[i]);
}

static void CancelledReceive(void) {
  MPI_Request request;
  MPI_Irecv(words, 1, MPI_INT, other, 7, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void LockAndFree(MPI_Win window) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, other, 0, window);
  MPI_Win_unlock(other, window);
  MPI_Win_free(&window);
}

static void Windows(void) {
  MPI_Win window;
  void* memory = NULL;
  MPI_Win_create(words, sizeof words, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  LockAndFree(window);
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  LockAndFree(window);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_attach(window, words, sizeof words);
  LockAndFree(window);
}

static void File(void) {
  MPI_File file;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "churn", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                         &file));
  CHECK_OK(MPI_File_read_all(file, words, 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_close(&file));
}

// Pools grow for a while to the most that is ever needed at once. A leak grows them in every try.
static void CheckFlat(void (*round)(void), const char* name) {
  unsigned char in_use[kPagesSeen];
  for (int tries = 0, grown = kMostNewPages; grown >= kMostNewPages; ++tries) {
    if (tries == kTries) FAIL("%s still takes %d pages in %d rounds", name, grown, kRounds);
    grown = -FindPagesInUse(in_use);
    for (int i = 0; i < kRounds; ++i) round();
    grown += FindPagesInUse(in_use);
    MPI_Allreduce(MPI_IN_PLACE, &grown, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
}
#define CHECK_FLAT(round) CheckFlat(round, #round)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  other = 1 - RankIn(MPI_COMM_WORLD);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  CHECK_FLAT(Communicator);
  CHECK_FLAT(BufferedSendOfDatatype);
  CHECK_FLAT(PersistentRequests);
  CHECK_FLAT(CancelledReceive);
  CHECK_FLAT(Windows);
  CHECK_FLAT(File);
  MPI_Finalize();
  return 0;
}
