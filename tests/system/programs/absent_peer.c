// absent_peer SCENE BYTES: one of two ranks posts its side of a transfer, and stays out of MPI
// until the other has seen the transfer end. They talk through the FIFO "signal" in their folder.
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

static unsigned char* data;
static int bytes;

static unsigned char ByteAt(int i) { return (unsigned char)(1 + i + i / 251); }

// Returns once the other rank has called this too. The listener gets the other's process id.
static pid_t Meet(int is_listener) {
  pid_t pid = getpid();
  const int fifo = open("signal", is_listener ? O_RDONLY : O_WRONLY);
  CHECK_EQ(is_listener ? read(fifo, &pid, sizeof pid) : write(fifo, &pid, sizeof pid), sizeof pid);
  close(fifo);
  return pid;
}

static int IsStopped(pid_t pid) {
  char path[64];
  char state = 0;
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  FILE* stat = fopen(path, "r");
  CHECK_EQ(fscanf(stat, "%*d %*s %c", &state), 1);
  fclose(stat);
  return state == 'T';
}

static void SenderSleeps(int rank) {
  if (rank == 0) {
    MPI_Request request;
    MPI_Isend(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    Meet(1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    Meet(0);
  }
}

static void ReceiverIsStopped(int rank) {
  if (rank == 0) {
    const pid_t receiver = Meet(1);
    while (!IsStopped(receiver)) usleep(1000);
    MPI_Ssend(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    CHECK(IsStopped(receiver));
    kill(receiver, SIGCONT);
  } else {
    MPI_Request request;
    MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    Meet(0);
    raise(SIGSTOP);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

// The sender's data has holes, and the worker must move it, for both ranks stay out of MPI.
static void BothSleep(int rank) {
  unsigned char* spaced = calloc(bytes, 2);
  MPI_Datatype every_other;
  MPI_Request request;
  MPI_Type_vector(bytes, 1, 2, MPI_BYTE, &every_other);
  MPI_Type_commit(&every_other);
  if (rank == 0) {
    for (size_t i = 0; i < (size_t)bytes; ++i) spaced[2 * i] = data[i];
    MPI_Isend(spaced, 1, every_other, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    while (((volatile unsigned char*)data)[bytes - 1] != ByteAt(bytes - 1)) usleep(1000);
  }
  MPI_Type_free(&every_other);
  Meet(rank == 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  free(spaced);
}

static void TargetIsStopped(int rank) {
  MPI_Win win;
  MPI_Win_create(data, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  const pid_t target = Meet(rank == 0);
  if (rank == 0) {
    while (!IsStopped(target)) usleep(1000);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Accumulate(data, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, MPI_BXOR, win);
    MPI_Win_unlock(1, win);
    CHECK(IsStopped(target));
    kill(target, SIGCONT);
  } else {
    raise(SIGSTOP);
  }
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = RankIn(MPI_COMM_WORLD);
  bytes = atoi(argv[2]);
  data = calloc(bytes, 1);
  for (int i = 0; rank == 0 && i < bytes; ++i) data[i] = ByteAt(i);
  if (strcmp(argv[1], "sender-sleeps") == 0) SenderSleeps(rank);
  if (strcmp(argv[1], "receiver-is-stopped") == 0) ReceiverIsStopped(rank);
  if (strcmp(argv[1], "both-sleep") == 0) BothSleep(rank);
  if (strcmp(argv[1], "target-is-stopped") == 0) TargetIsStopped(rank);
  for (int i = 0; i < bytes; ++i) CHECK_EQ(data[i], ByteAt(i));
  MPI_Finalize();
  return 0;
}
