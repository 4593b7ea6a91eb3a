// network SCENE [NUMBER]: traffic between nodes. Each scene checks its data, and says what it
// needs.
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/check.h"
#include "tests/system/programs/segment.h"

static int rank;
static int size;

static int* Numbers(int count, int seed) {
  int* numbers = malloc(count * sizeof(int));
  for (int at = 0; at < count; ++at) numbers[at] = seed + 7 * at;
  return numbers;
}

static void CheckNumbers(const int* numbers, int count, int seed) {
  for (int at = 0; at < count; ++at) CHECK_EQ(numbers[at], seed + 7 * at);
}

static void RoundTrip(int peer) {
  int token = rank;
  if (rank < peer) MPI_Send(&token, 1, MPI_INT, peer, 1, MPI_COMM_WORLD);
  MPI_Recv(&token, 1, MPI_INT, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank > peer) MPI_Send(&token, 1, MPI_INT, peer, 1, MPI_COMM_WORLD);
  CHECK_EQ(token, rank < peer ? rank : peer);
}

// Two nodes of two ranks, on a slow link. Rank 0 sends so many bytes to rank 2, which fit in its
// window. Short messages between those two, and between the others, end before half have come.
static void Passing(int bytes) {
  const int count = bytes / (int)sizeof(int);
  int* data = Numbers(count, rank);
  MPI_Request bulk = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(data, count, MPI_INT, 2, 0, MPI_COMM_WORLD, &bulk);
  if (rank == 2) MPI_Irecv(data, count, MPI_INT, 0, 0, MPI_COMM_WORLD, &bulk);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int trip = 0; trip < 2; ++trip) RoundTrip((rank + 2) % 4);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) CHECK_EQ(data[count - 1], rank + 7 * (count - 1));
  MPI_Wait(&bulk, MPI_STATUS_IGNORE);
  if (rank == 2) CheckNumbers(data, count, 0);
  free(data);
}

static long PeakOfWorker(void) {
  char line[128];
  snprintf(line, sizeof line, "/proc/%d/status", getppid());
  FILE* status = fopen(line, "r");
  do {
    CHECK(fgets(line, sizeof line, status) != NULL);
  } while (strncmp(line, "VmHWM:", 6) != 0);
  fclose(status);
  return atol(line + 6) << 10;
}

// All send so many bytes to rank 0, twice and at once. Prints the MiB that the largest worker has
// had resident, and then those of the largest segment.
static void Incast(int bytes) {
  const int count = bytes / (int)sizeof(int);
  int* data = Numbers(rank == 0 ? count * size : count, rank);
  MPI_Request* requests = calloc(size, sizeof(MPI_Request));
  for (int round = 0; round < 2; ++round) {
    if (rank != 0) MPI_Send(data, count, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int from = 1; rank == 0 && from < size; ++from) {
      memset(data + (size_t)from * count, 0, bytes);
      MPI_Irecv(data + (size_t)from * count, count, MPI_INT, from, 0, MPI_COMM_WORLD,
                &requests[from]);
    }
    if (rank == 0) MPI_Waitall(size - 1, requests + 1, MPI_STATUSES_IGNORE);
    for (int from = 1; rank == 0 && from < size; ++from) {
      CheckNumbers(data + (size_t)from * count, count, from);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  long memory[] = {PeakOfWorker(), SegmentBytes()};
  MPI_Allreduce(MPI_IN_PLACE, memory, 2, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("%ld %ld\n", memory[0] >> 20, memory[1] >> 20);
  free(requests);
  free(data);
}

// Two ranks. One starts so many short sends, which the other then receives one by one.
static void Backlog(int count) {
  int* data = Numbers(count, rank);
  MPI_Request* requests = calloc(count, sizeof(MPI_Request));
  for (int at = 0; rank == 1 && at < count; ++at) {
    MPI_Isend(data + at, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[at]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int at = 0; rank == 0 && at < count; ++at) {
    MPI_Recv(data + at, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == 1) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  CheckNumbers(data, count, 1);
  free(requests);
  free(data);
}

// Rank 0 exchanges so many bytes with each other rank, in turn and several times.
static void Star(int bytes) {
  const int count = bytes / (int)sizeof(int);
  for (int round = 0; round < 4; ++round) {
    for (int peer = rank == 0 ? 1 : 0; peer < (rank == 0 ? size : 1); ++peer) {
      int* data = Numbers(count, round + rank);
      MPI_Sendrecv_replace(data, count, MPI_INT, peer, 0, peer, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
      CheckNumbers(data, count, round + peer);
      free(data);
    }
  }
}

// Pairs of ranks exchange a long message so many times, each time from a new buffer.
static void Exchanges(int rounds) {
  const int count = 100000;
  const int peer = (rank + size / 2) % size;
  for (int round = 0; round < rounds; ++round) {
    int* data = Numbers(count + round, round + rank);
    MPI_Sendrecv_replace(data, count + round, MPI_INT, peer, 0, peer, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    CheckNumbers(data, count + round, round + peer);
    free(data);
  }
}

// Each rank puts so many bytes into another's window and gets them back, in each kind of epoch.
static void LongAccesses(int bytes) {
  const int count = bytes / (int)sizeof(int);
  const int peer = (rank + size / 2) % size;
  int* own = NULL;
  MPI_Win win;
  MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  for (int round = 0; round < 6; ++round) {
    const int locks = round % 2 == 0;
    int* data = Numbers(count, round + rank);
    locks ? MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win) : MPI_Win_fence(0, win);
    MPI_Put(data, count, MPI_INT, peer, 0, count, MPI_INT, win);
    locks ? MPI_Win_flush(peer, win) : MPI_Win_fence(0, win);
    memset(data, 0, bytes);
    MPI_Get(data, count, MPI_INT, peer, 0, count, MPI_INT, win);
    locks ? MPI_Win_unlock(peer, win) : MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CheckNumbers(data, count, round + rank);
    MPI_Barrier(MPI_COMM_WORLD);
    CheckNumbers(own, count, round + peer);
    MPI_Barrier(MPI_COMM_WORLD);
    free(data);
  }
  MPI_Win_free(&win);
}

// Three virtual nodes of one rank. Rank 0 stops the last one's worker, and so would hang in any
// call that waited for that node.
static void LocalCompletion(int bytes) {
  const int count = bytes / (int)sizeof(int);
  int* own = NULL;
  MPI_Win win;
  MPI_Win_allocate(2L * bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  int worker = getppid();
  MPI_Bcast(&worker, 1, MPI_INT, 2, MPI_COMM_WORLD);
  if (rank == 0) {
    int* data = Numbers(count, 5);
    CHECK_EQ(kill(worker, SIGSTOP), 0);
    MPI_Win_lock_all(0, win);
    MPI_Put(data, count, MPI_INT, 1, 0, count, MPI_INT, win);
    MPI_Win_flush_all(win);
    MPI_Win_unlock_all(win);

    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, win);
    MPI_Put(data, count, MPI_INT, 2, 0, count, MPI_INT, win);
    MPI_Win_flush_local(2, win);
    MPI_Raccumulate(data, count, MPI_INT, 2, count, count, MPI_INT, MPI_SUM, win, &request);
    MPI_Win_flush_local_all(win);
    memset(data, 0, bytes);
    CHECK_EQ(kill(worker, SIGCONT), 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(2, win);
    free(data);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) CheckNumbers(own, count, 5);
  if (rank == 2) CheckNumbers(own + count, count, 5);
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*play)(int);
  } scenes[] = {{"passing", Passing},
                {"incast", Incast},
                {"backlog", Backlog},
                {"star", Star},
                {"exchanges", Exchanges},
                {"long-accesses", LongAccesses},
                {"local-completion", LocalCompletion}};
  MPI_Init(&argc, &argv);
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i) {
    if (strcmp(scenes[i].name, argv[1]) != 0) continue;
    scenes[i].play(atoi(argv[2]));
    return MPI_Finalize();
  }
  FAIL("there is no scene %s", argv[1]);
}
