// hang SCENE: gets stuck, or only seems to. A rank that "pauses" does so until it gets SIGUSR1.
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "tests/check.h"

enum { kLarge = 1 << 20 };

static const char* program;
static int rank;
static int size;
static int value;
static char large[kLarge];

static __attribute__((noinline)) void Pause(void) {
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  int signal = 0;
  CHECK_EQ(sigwait(&go, &signal), 0);
}

static void Receive(int from, int tag, MPI_Comm comm) {
  CHECK_OK(MPI_Recv(&value, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE));
}

static void Send(int to, int tag, MPI_Comm comm) { MPI_Send(&value, 1, MPI_INT, to, tag, comm); }

static void ReceiveCycle(void) { Receive((rank + 1) % size, 7, MPI_COMM_WORLD); }

static void SendCycle(void) {
  MPI_Send(large, kLarge, MPI_CHAR, (rank + 1) % size, 3, MPI_COMM_WORLD);
}

static void WrongTag(void) {
  if (rank == 0) Send(size - 1, 5, MPI_COMM_WORLD);
  if (rank == size - 1) Receive(0, 6, MPI_COMM_WORLD);
}

static MPI_Comm Reversed(const char* name) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank == 0 ? size : rank, &comm);
  MPI_Comm_set_name(comm, name);
  int id = 0;
  MPIL_Comm_id(comm, &id);
  if (rank == 0) printf("%d\n", id);
  return comm;
}

static void WrongCommunicator(void) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_name(copy, "copy");
  if (rank == 0) Send(size - 1, 5, MPI_COMM_WORLD);
  if (rank == size - 1) Receive(0, 5, copy);
}

static void Names(void) {
  MPI_Comm comm = Reversed("grid\n\033[2J\"\\");
  if (rank != 0) return;
  MPI_Request requests[2];
  MPI_Irecv(&value, 1, MPI_INT, 0, 1, comm, &requests[0]);
  MPI_Irecv(large, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
  MPIL_Request_set_name(requests[0], "halo\r");
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void Sum(int count, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, large, count, MPI_INT, op, MPI_COMM_WORLD);
}

static void OtherCollective(void) {
  if (rank == size - 1) {
    MPI_Barrier(MPI_COMM_WORLD);
  } else {
    Sum(1, MPI_SUM);
  }
}

// After many, small collectives on one node meet in shared memory and send no messages.
static void WarmUp(void) {
  for (int i = 0; i < 20; ++i) MPI_Barrier(MPI_COMM_WORLD);
}

static void OtherCollectiveLater(void) {
  WarmUp();
  OtherCollective();
}

// The last rank goes straight to MPI_Finalize, as one does after an exception in Python.
static void LeftBeforeBarrier(void) {
  if (rank != size - 1) MPI_Barrier(MPI_COMM_WORLD);
}

static void LeftBeforeDuplicate(void) {
  MPI_Comm copy = MPI_COMM_NULL;
  WarmUp();
  if (rank != size - 1) MPI_Comm_dup(MPI_COMM_WORLD, &copy);
}

static void LeftBeforeSend(void) {
  if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, size - 1, 3, MPI_COMM_WORLD);
}

static void FreedBeforeFence(void) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (rank != size - 1) MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

// Only the first rank makes a call that moves nothing, which must not confuse the report.
static void SkippedCall(void) {
  if (rank == 0) MPI_Bcast(&value, 0, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == size - 1) Receive(size - 1, 1, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void OtherOperator(void) {
  WarmUp();
  Sum(1, rank == 0 ? MPI_MAX : MPI_SUM);
}

// The root of a small broadcast leaves it at once, and only its message tells of that.
static void OtherRoot(void) {
  MPI_Bcast(&value, 1, MPI_INT, rank == size - 1 ? 1 : 0, MPI_COMM_WORLD);
}

static void Locks(void) {
  void* base = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, (rank + 1) % size, 0, window);
}

static void WriteWithoutFirst(const char* name) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  if (rank != 0) MPI_File_write_at_all(file, rank, large, 1, MPI_CHAR, MPI_STATUS_IGNORE);
}

// On NFS the ranks wait for a server, and elsewhere first for each other.
static void CollectiveWrite(void) { WriteWithoutFirst("nfs:data"); }
static void WriteApart(void) { WriteWithoutFirst("data"); }

static void OnAlarm(int signal) { (void)signal; }

static void Interrupted(void) {
  const struct sigaction action = {.sa_handler = OnAlarm};
  const struct itimerval often = {{0, 50000}, {0, 50000}};
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &often, NULL);
  ReceiveCycle();
}

// Rank 0 pauses, and the others wait for it.
static void Slow(void) {
  if (rank == 0) Pause();
  if (rank == 0) Send(size - 1, 2, MPI_COMM_WORLD);
  if (rank == size - 1) Receive(0, 2, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void SlowThenCycle(void) {
  Slow();
  ReceiveCycle();
}

// The last rank pauses until it is lost, and then the first two wait for each other.
static void Survivors(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) puts("ready");
  if (rank == 2) Pause();
  CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
              MPIX_ERR_PROC_FAILED);
  Receive(1 - rank, 0, MPI_COMM_WORLD);
}

static void Spawned(void) {
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_get_parent(&others);
  if (others == MPI_COMM_NULL) {
    char* arguments[] = {"spawned", NULL};
    MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                   MPI_ERRCODES_IGNORE);
  }
  MPI_Comm_set_name(others, "family");
  Receive(0, 1, others);
}

// Server and client end with each job waiting for the other. The port's name goes by standard
// streams.
static MPI_Comm Accept(void) {
  char port[MPI_MAX_PORT_NAME];
  if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
  if (rank == 0) puts(port);
  MPI_Comm client = MPI_COMM_NULL;
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client);
  return client;
}

static void Server(void) {
  MPI_Comm client = Accept();
  if (rank == 0) Receive(MPI_ANY_SOURCE, 1, client);
}

// Only the last of its requests, which no report lists, is for the client.
static void ServerOfMany(void) {
  enum { kRequests = 40 };
  MPI_Comm client = Accept();
  MPI_Request requests[kRequests];
  for (int i = 0; rank == 0 && i < kRequests; ++i) {
    MPI_Irecv(large + i, 1, MPI_CHAR, 0, 1, i == kRequests - 1 ? client : MPI_COMM_SELF,
              &requests[i]);
  }
  if (rank == 0) MPI_Waitany(kRequests, requests, &value, MPI_STATUS_IGNORE);
}

static void Client(void) {
  char port[MPI_MAX_PORT_NAME];
  CHECK(fgets(port, sizeof port, stdin) != NULL);
  port[strcspn(port, "\n")] = '\0';
  MPI_Comm server = MPI_COMM_NULL;
  MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
  Receive(0, 1, server);
}

static void* PauseAndSend(void* unused) {
  Pause();
  Send(0, 4, MPI_COMM_WORLD);
  return unused;
}

static void* ReceiveFromSelf(void* unused) {
  Receive(0, 4, MPI_COMM_WORLD);
  return unused;
}

static void WithThread(void* (*other)(void*)) {
  if (rank != 0) return;
  pthread_t thread;
  pthread_create(&thread, NULL, other, NULL);
  MPI_Probe(0, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  Receive(0, 4, MPI_COMM_WORLD);
  pthread_join(thread, NULL);
}

static void ThreadsOneHelps(void) { WithThread(PauseAndSend); }
static void ThreadsAllWait(void) { WithThread(ReceiveFromSelf); }

// Leaves something in each queue of rank 0, which is outside MPI, and sends known amounts.
static void Queues(void) {
  MPI_Request requests[3];
  const int last = size - 1;
  if (rank == last) {
    for (int i = 0; i < 1000; ++i) Send(0, 1, MPI_COMM_WORLD);
    MPI_Send(large, kLarge, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
    Receive(0, 1, MPI_COMM_WORLD);
    for (int i = 0; i < 3; ++i) Send(0, 20 + i, MPI_COMM_WORLD);
    MPIL_Type_id(MPI_INT, &value);
    printf("%d\n", value);
    Receive(0, 30, MPI_COMM_WORLD);
  } else if (rank == 0) {
    for (int i = 0; i < 1000; ++i) Receive(last, 1, MPI_COMM_WORLD);
    MPI_Recv(large, kLarge, MPI_CHAR, last, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 10, MPI_COMM_WORLD, &requests[0]);
    MPIL_Request_set_name(requests[0], "early\033");
    MPI_Isend(large, kLarge, MPI_CHAR, last, 11, MPI_COMM_WORLD, &requests[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
    Send(last, 1, MPI_COMM_WORLD);
    Pause();
  }
}

// The first and last rank play ping-pong for ever, and the others pause.
static void Busy(void) {
  if (rank != 0 && rank != size - 1) Pause();
  for (const int other = size - 1 - rank;;) {
    MPI_Sendrecv_replace(large, 1000, MPI_CHAR, other, 0, other, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
  }
}

static const struct {
  const char* name;
  void (*play)(void);
} kScenes[] = {
    {"receive-cycle", ReceiveCycle},
    {"send-cycle", SendCycle},
    {"wrong-tag", WrongTag},
    {"wrong-communicator", WrongCommunicator},
    {"names", Names},
    {"other-collective", OtherCollective},
    {"other-collective-later", OtherCollectiveLater},
    {"left-before-barrier", LeftBeforeBarrier},
    {"left-before-duplicate", LeftBeforeDuplicate},
    {"left-before-send", LeftBeforeSend},
    {"freed-before-fence", FreedBeforeFence},
    {"skipped-call", SkippedCall},
    {"other-operator", OtherOperator},
    {"other-root", OtherRoot},
    {"locks", Locks},
    {"collective-write", CollectiveWrite},
    {"write-apart", WriteApart},
    {"interrupted", Interrupted},
    {"slow", Slow},
    {"slow-then-cycle", SlowThenCycle},
    {"survivors", Survivors},
    {"spawned", Spawned},
    {"server", Server},
    {"server-of-many", ServerOfMany},
    {"client", Client},
    {"threads-one-helps", ThreadsOneHelps},
    {"threads-all-wait", ThreadsAllWait},
    {"queues", Queues},
    {"busy", Busy},
};

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2);
  program = argv[0];
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, NULL);
  const int threads = strncmp(argv[1], "threads", strlen("threads")) == 0;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  size_t scene = 0;
  while (strcmp(kScenes[scene].name, argv[1]) != 0)
    CHECK(++scene < sizeof kScenes / sizeof *kScenes);
  kScenes[scene].play();
  MPI_Finalize();
  return 0;
}
