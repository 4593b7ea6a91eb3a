// ranks: 6
// An ended world is forgotten endpoint by endpoint, which stays half done while a rank is stuck
// inside MPI. Rank 0's memory for that world then serves other peers, who must get their messages.
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "tests/check.h"

namespace {

constexpr MPI_Comm kWorld = MPI_COMM_WORLD;
constexpr size_t kPage = 4096;
void* page;

void AwaitSignalAndMendPage(int /*signal*/) {
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGUSR1);
  sigsuspend(&others);
  mprotect(page, kPage, PROT_READ);
}

// Each rank learns how to release the one before it, so rank 0 has met only the last.
void StayStuckInSend(int rank) {
  sigset_t release;
  sigemptyset(&release);
  sigaddset(&release, SIGUSR1);
  sigprocmask(SIG_BLOCK, &release, nullptr);
  signal(SIGUSR1, [](int /*signal*/) {});
  signal(SIGSEGV, AwaitSignalAndMendPage);
  page = mmap(nullptr, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const pid_t self = getpid();
  pid_t previous = 0;
  if (rank > 1) CHECK_OK(MPI_Recv(&previous, 1, MPI_INT, rank - 1, 0, kWorld, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Send(&self, 1, MPI_INT, (rank + 1) % SizeOf(kWorld), 0, kWorld));
  CHECK_OK(MPI_Send(page, 1, MPI_INT, rank, 0, kWorld));
  if (rank > 1) kill(previous, SIGUSR1);
  int zero = -1;
  CHECK_OK(MPI_Recv(&zero, 1, MPI_INT, rank, 0, kWorld, MPI_STATUS_IGNORE));
  CHECK_EQ(zero, 0);
}

unsigned long long Peers() {
  int index = 0;
  int count = 0;
  unsigned long long peers = 0;
  MPI_T_pvar_session session;
  MPI_T_pvar_handle handle;
  CHECK_OK(MPI_T_pvar_get_index("peers", MPI_T_PVAR_CLASS_SIZE, &index));
  CHECK_OK(MPI_T_pvar_session_create(&session));
  CHECK_OK(MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count));
  CHECK_OK(MPI_T_pvar_read(session, handle, &peers));
  CHECK_OK(MPI_T_pvar_session_free(&session));
  return peers;
}

void SpawnAndSend(const char* program) {
  const int last = SizeOf(kWorld) - 1;
  pid_t stuck = 0;
  CHECK_OK(MPI_Recv(&stuck, 1, MPI_INT, last, 0, kWorld, MPI_STATUS_IGNORE));
  for (int peer = 1; peer <= last; ++peer) {
    MPI_Comm child;
    CHECK_OK(MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                            MPI_ERRCODES_IGNORE));
    const unsigned long long with_child = Peers();
    CHECK_OK(MPI_Comm_disconnect(&child));
    while (Peers() == with_child) sched_yield();
    CHECK_OK(MPI_Send(&peer, 1, MPI_INT, peer, 1, kWorld));
  }
  kill(stuck, SIGUSR1);
}

// A pending receive has the worker look at this endpoint, even after the process has ended.
void EndWithWorkPending() {
  MPI_Request request;
  CHECK_OK(MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request));
  for (int done = 0, tests = 0; tests < 100'000; ++tests)
    CHECK_OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Request_free(&request));
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &level));
  CHECK_OK(MPI_Init(&argc, &argv));
  const int rank = RankIn(kWorld);
  MPI_Comm parent;
  CHECK_OK(MPI_Comm_get_parent(&parent));
  if (parent != MPI_COMM_NULL) {
    CHECK_OK(MPI_Comm_disconnect(&parent));
    EndWithWorkPending();
  } else if (rank == 0) {
    SpawnAndSend(argv[0]);
  } else {
    StayStuckInSend(rank);
    int value = 0;
    CHECK_OK(MPI_Recv(&value, 1, MPI_INT, 0, 1, kWorld, MPI_STATUS_IGNORE));
    CHECK_EQ(value, rank);
  }
  return MPI_Finalize();
}
