// Once a rank is under way, its usual calls take shortcuts. They end as the long way would.
// ranks: 2
#include "tests/check.h"

enum { kWindow = 40 };

static int peer;

static void CheckStatus(const MPI_Status* status, int source, int tag, int ints) {
  int count = -1;
  CHECK_OK(MPI_Get_count(status, MPI_INT, &count));
  CHECK_EQ(status->MPI_SOURCE, source);
  CHECK_EQ(status->MPI_TAG, tag);
  CHECK_EQ(count, ints);
}

// Receives, sends and null requests take turns in one array.
static void WaitallGivesEachItsOwnStatus(MPI_Comm comm) {
  int out[kWindow][3];
  int in[kWindow][4] = {{0}};
  MPI_Request requests[kWindow][3];
  MPI_Status statuses[kWindow][3];
  for (int i = 0; i < kWindow; ++i) {
    for (int j = 0; j < 3; ++j) out[i][j] = 10 * i + j + 1;
    CHECK_OK(MPI_Irecv(in[i], 4, MPI_INT, peer, i, comm, &requests[i][0]));
    CHECK_OK(MPI_Isend(out[i], i % 4, MPI_INT, peer, i, comm, &requests[i][1]));
    requests[i][2] = MPI_REQUEST_NULL;
  }
  // The requests are then the last to hold it.
  if (comm != MPI_COMM_WORLD) CHECK_OK(MPI_Comm_free(&comm));
  CHECK_OK(MPI_Waitall(3 * kWindow, (MPI_Request*)requests, (MPI_Status*)statuses));
  for (int i = 0; i < kWindow; ++i) {
    CheckStatus(&statuses[i][0], peer, i, i % 4);
    CheckStatus(&statuses[i][2], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    for (int j = 0; j < 4; ++j) CHECK_EQ(in[i][j], j < i % 4 ? 10 * i + j + 1 : 0);
    for (int j = 0; j < 3; ++j) CHECK(requests[i][j] == MPI_REQUEST_NULL);
  }
}

static void AFailureOrACancelAmongThemIsReported(void) {
  const int out[2] = {5, 6};
  int in[4] = {0};
  MPI_Request requests[4];
  MPI_Status statuses[4];
  for (int i = 0; i < 4; ++i) {
    CHECK_OK(MPI_Irecv(&in[i], 1, MPI_INT, peer, i, MPI_COMM_WORLD, &requests[i]));
  }
  CHECK_OK(MPI_Cancel(&requests[2]));
  CHECK_OK(MPI_Send(out, 1, MPI_INT, peer, 0, MPI_COMM_WORLD));
  CHECK_OK(MPI_Send(out, 2, MPI_INT, peer, 1, MPI_COMM_WORLD));
  CHECK_OK(MPI_Send(out + 1, 1, MPI_INT, peer, 3, MPI_COMM_WORLD));
  CHECK_CLASS(MPI_Waitall(4, requests, statuses), MPI_ERR_IN_STATUS);
  for (int i = 0; i < 4; ++i) {
    int cancelled = -1;
    CHECK_OK(MPI_Test_cancelled(&statuses[i], &cancelled));
    CHECK_EQ(cancelled, i == 2);
    CHECK_EQ(ErrorClass(statuses[i].MPI_ERROR), i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  }
  CHECK(in[0] == 5 && in[1] == 5 && in[2] == 0 && in[3] == 6);
}

static void ARunMayLieAwayFromItsAddress(void) {
  const int out[4] = {1, 2, 3, 4};
  int in[4] = {0};
  const int place = 1;
  MPI_Datatype middle;
  CHECK_OK(MPI_Type_create_indexed_block(1, 2, &place, MPI_INT, &middle));
  MPI_Request requests[2];
  CHECK_CLASS(MPI_Irecv(in, 1, middle, peer, 0, MPI_COMM_WORLD, &requests[0]), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Isend(out, 1, middle, peer, 0, MPI_COMM_WORLD, &requests[1]), MPI_ERR_TYPE);
  CHECK_OK(MPI_Type_commit(&middle));
  CHECK_OK(MPI_Irecv(in, 1, middle, peer, 0, MPI_COMM_WORLD, &requests[0]));
  CHECK_OK(MPI_Isend(out, 1, middle, peer, 0, MPI_COMM_WORLD, &requests[1]));
  CHECK_OK(MPI_Type_free(&middle));
  CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  CHECK(in[0] == 0 && in[1] == 2 && in[2] == 3 && in[3] == 0);
}

static void ARequestThatIsOverGivesItsStatusOrItsError(int by_test) {
  const int out[3] = {1, 2, 3};
  for (int room = 2; room <= 4; ++room) {
    int in[4] = {0};
    MPI_Request request;
    CHECK_OK(MPI_Irecv(in, room, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request));
    CHECK_OK(MPI_Send(out, 3, MPI_INT, peer, room, MPI_COMM_WORLD));
    MPI_Status status = {.MPI_ERROR = 77};
    int done = 0;
    while (!done) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    CHECK_CLASS(MPI_Test(&request, NULL, &status), MPI_ERR_ARG);
    done = !by_test;
    const int code = by_test ? MPI_Test(&request, &done, &status) : MPI_Wait(&request, &status);
    CHECK_EQ(ErrorClass(code), room < 3 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK(done == 1 && request == MPI_REQUEST_NULL && status.MPI_ERROR == 77);
    CheckStatus(&status, peer, room, room < 3 ? room : 3);
  }
}

static void ARequestIsCollectedOnlyOnce(void) {
  int value = 0;
  MPI_Request requests[2];
  CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]));
  CHECK_OK(MPI_Isend(&peer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]));
  for (int i = 0; i < 2; ++i) {
    MPI_Request copy = requests[i];
    for (int done = 0; !done;) CHECK_OK(MPI_Request_get_status(copy, &done, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    CHECK_CLASS(MPI_Wait(&copy, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
  }
}

// More than a rank keeps for use again.
static void AnOldHandleDoesNotReachTheNextRequest(void) {
  enum { kMany = 1500 };
  static int in[kMany];
  static MPI_Request requests[kMany];
  static MPI_Request old[kMany];
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < kMany; ++i) {
      CHECK_OK(MPI_Irecv(&in[i], 1, MPI_INT, peer, round, MPI_COMM_WORLD, &requests[i]));
    }
    for (int i = 0; i < kMany; ++i) {
      if (round != 0) CHECK_CLASS(MPI_Cancel(&old[i]), MPI_ERR_REQUEST);
      old[i] = requests[i];
      const int out = round + i;
      CHECK_OK(MPI_Send(&out, 1, MPI_INT, peer, round, MPI_COMM_WORLD));
    }
    CHECK_OK(MPI_Waitall(kMany, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < kMany; ++i) CHECK_EQ(in[i], round + i);
  }
}

// A derived datatype takes the long way.
static void EmptyCollectivesKeepTheirPlaceWhicheverWayTheyTake(void) {
  MPI_Datatype derived;
  CHECK_OK(MPI_Type_contiguous(1, MPI_INT, &derived));
  CHECK_OK(MPI_Type_commit(&derived));
  MPI_Datatype type = peer == 0 ? derived : MPI_INT;
  for (int root = 0; root < 2; ++root) {
    int in = root == peer ? 0 : 7;
    int out = 0;
    CHECK_OK(MPI_Bcast(&in, 0, type, root, MPI_COMM_WORLD));
    CHECK_OK(MPI_Gather(&in, 0, type, &out, 0, type, root, MPI_COMM_WORLD));
    CHECK_OK(MPI_Alltoall(&in, 0, type, &out, 0, type, MPI_COMM_WORLD));
    CHECK_OK(MPI_Bcast(&in, 1, MPI_INT, root, MPI_COMM_WORLD));
    CHECK_EQ(in, 7);
  }
  CHECK_OK(MPI_Type_free(&derived));
}

static void BadAccessesAreRefused(MPI_Win win) {
  long value = 1;
  long old = 0;
  CHECK_CLASS(MPI_Put(&value, 1, MPI_LONG, peer, 2, 1, MPI_LONG, win), MPI_ERR_RMA_RANGE);
  CHECK_CLASS(MPI_Get(&old, 1, MPI_LONG, peer, -1, 1, MPI_LONG, win), MPI_ERR_DISP);
  CHECK_CLASS(MPI_Put(&value, 1, MPI_LONG, 2, 0, 1, MPI_LONG, win), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Put(NULL, 1, MPI_LONG, peer, 0, 1, MPI_LONG, win), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Fetch_and_op(&value, &old, MPI_DOUBLE, peer, 0, MPI_BAND, win), MPI_ERR_OP);
  CHECK_CLASS(MPI_Fetch_and_op(&value, &old, MPI_LONG, peer, 0, MPI_OP_NULL, win), MPI_ERR_OP);
  // Only the peer is locked.
  CHECK_CLASS(MPI_Get(&old, 1, MPI_LONG, 1 - peer, 0, 1, MPI_LONG, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Fetch_and_op(&value, &old, MPI_LONG, 1 - peer, 0, MPI_SUM, win),
              MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_flush(1 - peer, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_flush_local(2, win), MPI_ERR_RANK);
}

static void AccessesKeepToTheirEpochAndRange(void) {
  enum { kRounds = 100 };
  long* own = NULL;
  MPI_Win win;
  CHECK_OK(
      MPI_Win_allocate(2 * sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win));
  CHECK_OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
  own[0] = own[1] = 0;
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
  for (long round = 1; round <= kRounds; ++round) {
    long old[2] = {-1, -1};
    CHECK_OK(MPI_Put(&round, 1, MPI_LONG, peer, 0, 1, MPI_LONG, win));
    CHECK_OK(MPI_Fetch_and_op(&round, &old[1], MPI_LONG, peer, 1, MPI_SUM, win));
    CHECK_OK(MPI_Win_flush(peer, win));
    CHECK_OK(MPI_Get(&old[0], 1, MPI_LONG, peer, 0, 1, MPI_LONG, win));
    CHECK_OK(MPI_Win_flush_local(peer, win));
    CHECK(old[0] == round && old[1] == round * (round - 1) / 2);
    BadAccessesAreRefused(win);
  }
  CHECK_OK(MPI_Win_unlock(peer, win));
  CHECK_OK(MPI_Win_fence(0, win));
  CHECK(own[0] == kRounds && own[1] == kRounds * (kRounds + 1) / 2);
  // A flush that is refused does not count as an access, which would open the fence's epoch.
  CHECK_CLASS(MPI_Win_flush(peer, win), MPI_ERR_RMA_SYNC);
  CHECK_OK(MPI_Win_free(&win));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  peer = 1 - RankIn(MPI_COMM_WORLD);
  for (int round = 0; round < 20; ++round) {
    MPI_Comm copy;
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
    WaitallGivesEachItsOwnStatus(MPI_COMM_WORLD);
    WaitallGivesEachItsOwnStatus(copy);
    AFailureOrACancelAmongThemIsReported();
    ARunMayLieAwayFromItsAddress();
    ARequestThatIsOverGivesItsStatusOrItsError(round % 2);
    ARequestIsCollectedOnlyOnce();
    EmptyCollectivesKeepTheirPlaceWhicheverWayTheyTake();
  }
  AnOldHandleDoesNotReachTheNextRequest();
  AccessesKeepToTheirEpochAndRange();
  MPI_Finalize();
  return 0;
}
