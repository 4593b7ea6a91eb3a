// A bad count, rank, tag, type or handle gives its own error class, and nothing is sent.
// ranks: 2
#include "tests/check.h"

// The arguments that the point-to-point calls share, and the class that they should give.
typedef struct {
  int count;
  MPI_Datatype type;
  int peer, tag;
  MPI_Comm comm;
  int error_class;
} Arguments;

static void EveryTransferRefuses(Arguments a) {
  int value = 0;
  MPI_Request request;
  MPI_Status status;
  CHECK_CLASS(MPI_Send(&value, a.count, a.type, a.peer, a.tag, a.comm), a.error_class);
  CHECK_CLASS(MPI_Ssend(&value, a.count, a.type, a.peer, a.tag, a.comm), a.error_class);
  CHECK_CLASS(MPI_Isend(&value, a.count, a.type, a.peer, a.tag, a.comm, &request), a.error_class);
  CHECK_CLASS(MPI_Recv(&value, a.count, a.type, a.peer, a.tag, a.comm, &status), a.error_class);
  CHECK_CLASS(MPI_Irecv(&value, a.count, a.type, a.peer, a.tag, a.comm, &request), a.error_class);
  int other = 0;
  CHECK_CLASS(MPI_Sendrecv(&other, 1, MPI_INT, 0, 0, &value, a.count, a.type, a.peer, a.tag, a.comm,
                           &status),
              a.error_class);
}

static void TransfersRefuseBadArguments(void) {
  const Arguments cases[] = {
      {-1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_ERR_COUNT},
      {1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD, MPI_ERR_TYPE},
      {1, (MPI_Datatype)0x12345678, 0, 0, MPI_COMM_WORLD, MPI_ERR_TYPE},
      {1, (MPI_Datatype)MPI_COMM_WORLD, 0, 0, MPI_COMM_WORLD, MPI_ERR_TYPE},
      {1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_ERR_RANK},
      {1, MPI_INT, -99, 0, MPI_COMM_WORLD, MPI_ERR_RANK},
      {1, MPI_INT, 1, 0, MPI_COMM_SELF, MPI_ERR_RANK},
      {1, MPI_INT, 0, -99, MPI_COMM_WORLD, MPI_ERR_TAG},
      {1, MPI_INT, 0, 0, MPI_COMM_NULL, MPI_ERR_COMM},
      {1, MPI_INT, 0, 0, (MPI_Comm)0x12345678, MPI_ERR_COMM},
      {1, MPI_INT, 0, 0, (MPI_Comm)MPI_INT, MPI_ERR_COMM},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; ++i) EveryTransferRefuses(cases[i]);
}

static void SendsRefuseWildcards(void) {
  const int value = 0;
  CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD), MPI_ERR_TAG);
}

static void TransfersRefuseBadPointers(void) {
  int value = 0;
  MPI_Request request;
  CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Irecv(NULL, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Isend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Isend_c(&value, INT64_MAX / 2 + 2, MPI_INT, 0, 0, MPI_COMM_WORLD, &request),
              MPI_ERR_COUNT);
}

static void EmptyCollectivesRefuseBadArguments(void) {
  int in = 0;
  int out = 0;
  CHECK_CLASS(MPI_Bcast(&in, 0, MPI_INT, 0, MPI_COMM_NULL), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Bcast(&in, 0, (MPI_Datatype)0x12345678, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Bcast(&in, 0, MPI_INT, 2, MPI_COMM_WORLD), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Bcast(MPI_IN_PLACE, 0, MPI_INT, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(&in, &out, 0, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD), MPI_ERR_OP);
  CHECK_CLASS(MPI_Allreduce(&in, &out, 0, MPI_FLOAT, MPI_BXOR, MPI_COMM_WORLD), MPI_ERR_OP);
}

static void CollectivesRefuseBadArguments(void) {
  int in = 0;
  int out = 0;
  CHECK_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Bcast(&in, -1, MPI_INT, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Bcast(&in, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Bcast(&in, 1, MPI_INT, 2, MPI_COMM_WORLD), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD), MPI_ERR_OP);
  CHECK_CLASS(MPI_Allreduce(&in, &out, 1, MPI_FLOAT, MPI_BXOR, MPI_COMM_WORLD), MPI_ERR_OP);
}

static void WaitRefusesAGarbageRequest(void) {
  MPI_Request request = (MPI_Request)0x12345678;
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}

static void TheNextMessageIsTheFirstToArrive(void) {
  const int rank = RankIn(MPI_COMM_WORLD);
  const int sent = 1234 + rank;
  int received = 0;
  CHECK_OK(MPI_Sendrecv(&sent, 1, MPI_INT, 1 - rank, 5, &received, 1, MPI_INT, MPI_ANY_SOURCE,
                        MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK_EQ(received, 1235 - rank);
}

// After this, the usual calls take their shortcuts.
static void GetUnderWay(void) {
  const int sent = 0;
  int received = 0;
  MPI_Request requests[2];
  for (int peer = 0; peer < 2; ++peer) {
    const int other = peer ^ RankIn(MPI_COMM_WORLD);
    CHECK_OK(MPI_Irecv(&received, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[0]));
    CHECK_OK(MPI_Isend(&sent, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[1]));
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  }
  CHECK_OK(MPI_Bcast(&received, 1, MPI_INT, 0, MPI_COMM_WORLD));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int round = 0; round < 2; ++round) {
    TransfersRefuseBadArguments();
    TransfersRefuseBadPointers();
    SendsRefuseWildcards();
    CollectivesRefuseBadArguments();
    EmptyCollectivesRefuseBadArguments();
    WaitRefusesAGarbageRequest();
    TheNextMessageIsTheFirstToArrive();
    GetUnderWay();
  }
  MPI_Finalize();
  return 0;
}
