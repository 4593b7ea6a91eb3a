// LAM's calls that number communicators and types, name requests, and find and signal ranks.
// ranks: 3
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

enum { kRanks = 3 };

static int IdOf(MPI_Comm comm) {
  int id = -1;
  int context = -2;
  CHECK_OK(MPIL_Comm_id(comm, &id));
  CHECK_OK(MPI_Comm_get_contextid(comm, &context));
  CHECK_EQ(context, id);
  return id;
}

static void CheckAllHave(int value) {
  int all[kRanks];
  MPI_Allgather(&value, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < kRanks; ++rank) CHECK_EQ(all[rank], value);
}

static void CommunicatorsHaveOneIdInAllMembers(MPI_Comm inter) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  CHECK_EQ(IdOf(MPI_COMM_WORLD), 0);
  CHECK_EQ(IdOf(MPI_COMM_SELF), 1);
  CHECK(IdOf(copy) > 1 && IdOf(inter) > 1 && IdOf(copy) != IdOf(inter));
  CheckAllHave(IdOf(copy));
  CheckAllHave(IdOf(inter));
  MPI_Comm_free(&copy);
}

static void TypesHaveIdsOfTheirOwn(void) {
  MPI_Datatype types[4] = {MPI_INT, MPI_DOUBLE};
  MPI_Type_contiguous(2, MPI_INT, &types[2]);
  MPI_Type_dup(types[2], &types[3]);
  int ids[4];
  for (int i = 0; i < 4; ++i) {
    CHECK_OK(MPIL_Type_id(types[i], &ids[i]));
    for (int earlier = 0; earlier < i; ++earlier) CHECK(ids[i] != ids[earlier]);
  }
  CheckAllHave(ids[0]);
  MPI_Type_free(&types[2]);
  MPI_Type_free(&types[3]);
  CHECK_CLASS(MPIL_Type_id(MPI_DATATYPE_NULL, ids), MPI_ERR_TYPE);
}

static void CheckName(MPI_Request request, const char* name) {
  const char* given = MPIL_Request_get_name(request);
  if (strcmp(given, name) != 0) FAIL("the request is called '%s', not '%s'", given, name);
}

// Small sends are over at once, which must not make them share a name.
static void RequestsKeepTheirNames(void) {
  const char* names[] = {"first", "second", "third"};
  const int sent = 7;
  int received[2];
  for (int round = 0; round < 2; ++round) {
    MPI_Request requests[3];
    for (int i = 0; i < 3; ++i) {
      if (i < 2) {
        MPI_Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
      } else {
        MPI_Irecv(&received[0], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
      }
      CheckName(requests[i], "(Unnamed MPI_Request)");
      CHECK_OK(MPIL_Request_set_name(requests[i], names[i]));
    }
    for (int i = 0; i < 3; ++i) CheckName(requests[i], names[i]);
    MPI_Recv(&received[1], 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
  CHECK(MPIL_Request_get_name(MPI_REQUEST_NULL) == NULL);
  CHECK_CLASS(MPIL_Request_set_name(MPI_REQUEST_NULL, "none"), MPI_ERR_REQUEST);
}

static void RanksAreFoundWhereTheyRun(MPI_Comm inter) {
  const int own = getpid();
  int pids[kRanks];
  MPI_Allgather(&own, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  const char* nodes = getenv("MPID_VIRTUAL_NODES");
  int node = -1;
  int pid = -1;
  for (int rank = 0; rank < kRanks; ++rank) {
    CHECK_OK(MPIL_Comm_gps(MPI_COMM_WORLD, rank, &node, &pid));
    CHECK_EQ(pid, pids[rank]);
    if (rank != 1) CHECK_EQ(node, rank == 2 && nodes != NULL && strcmp(nodes, "2") == 0);
  }
  CHECK_OK(MPIL_Comm_gps(inter, 0, &node, &pid));
  CHECK_EQ(pid, pids[RankIn(MPI_COMM_WORLD) == 0 ? 1 : 0]);
  CHECK_CLASS(MPIL_Comm_gps(MPI_COMM_WORLD, kRanks, &node, &pid), MPI_ERR_RANK);
}

static int IsStopped(int pid) {
  char text[512];
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  FILE* file = fopen(text, "r");
  CHECK(file != NULL && fgets(text, sizeof text, file) != NULL);
  fclose(file);
  return strrchr(text, ')')[2] == 'T';
}

// The first rank signals the last, which is on the other node if there are two.
static void SignalsReachOneRank(void) {
  const int lam[] = {2, 4, 6, 7, 8};
  const int system[] = {SIGRTMIN, SIGTERM, SIGCONT, SIGUSR1, SIGUSR2};
  const int rank = RankIn(MPI_COMM_WORLD);
  sigset_t signals;
  sigemptyset(&signals);
  for (int i = 0; i < 5; ++i) sigaddset(&signals, system[i]);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  for (int i = 0; i < 5; ++i) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) CHECK_OK(MPIL_Signal(MPI_COMM_WORLD, 2, lam[i]));
    if (rank == 2) CHECK_EQ(sigwaitinfo(&signals, NULL), system[i]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const struct timespec now = {0, 0};
  CHECK_EQ(sigtimedwait(&signals, NULL, &now), -1);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    int node = 0;
    int pid = 0;
    MPIL_Comm_gps(MPI_COMM_WORLD, 2, &node, &pid);
    CHECK_OK(MPIL_Signal(MPI_COMM_WORLD, 2, 5));
    while (!IsStopped(pid)) usleep(1000);
    CHECK_OK(MPIL_Signal(MPI_COMM_WORLD, 2, 6));
    CHECK_OK(MPIL_Signal(MPI_COMM_WORLD, 2, 1));
    CHECK_CLASS(MPIL_Signal(MPI_COMM_WORLD, 2, 3), MPI_ERR_ARG);
    CHECK_CLASS(MPIL_Signal(MPI_COMM_WORLD, 2, 9), MPI_ERR_ARG);
    CHECK_CLASS(MPIL_Signal(MPI_COMM_WORLD, -1, 7), MPI_ERR_RANK);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int alone = RankIn(MPI_COMM_WORLD) == 0;
  MPI_Comm side = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, alone, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, alone, 0, &inter);
  CommunicatorsHaveOneIdInAllMembers(inter);
  TypesHaveIdsOfTheirOwn();
  RequestsKeepTheirNames();
  RanksAreFoundWhereTheyRun(inter);
  SignalsReachOneRank();
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
  MPI_Finalize();
  return 0;
}
