// leftovers SCENE: the first rank leaves something unmatched for the last, and all finalize.
#include <string.h>
#include <unistd.h>

#include "tests/check.h"

enum { kLarge = 1 << 20 };

static const char* program;
static char sent[kLarge];
static char received[kLarge];
static int is_first;
static int is_last;
static int last;
static int expects_data;

static void SendAndFree(int to, MPI_Comm comm) {
  MPI_Request request;
  MPI_Isend(sent, kLarge, MPI_CHAR, to, 1, comm, &request);
  MPI_Request_free(&request);
}

static void ReceiveAndFree(void) {
  MPI_Request request;
  MPI_Irecv(received, kLarge, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
}

static void FreedSend(void) {
  if (is_first) SendAndFree(last, MPI_COMM_WORLD);
  SendAndFree(0, MPI_COMM_SELF);
}

static void FreedSynchronousSend(void) {
  MPI_Request request;
  if (is_first) MPI_Issend(sent, 1, MPI_CHAR, last, 1, MPI_COMM_WORLD, &request);
  if (is_first) MPI_Request_free(&request);
}

static void BufferedSends(void) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  if (is_first) MPI_Bsend(sent, kLarge, MPI_CHAR, last, 1, MPI_COMM_WORLD);
  MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
  if (is_first) MPI_Bsend(sent, kLarge, MPI_CHAR, last, 1, MPI_COMM_WORLD);
}

static void ProbedOnly(void) {
  MPI_Message message;
  if (is_first) SendAndFree(last, MPI_COMM_WORLD);
  if (is_last) MPI_Mprobe(0, 1, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
}

static void FreedExchange(void) {
  MPI_Request request;
  if (!is_first) return;
  MPI_Isendrecv(sent, kLarge, MPI_CHAR, last, 1, received, 1, MPI_CHAR, last, 1, MPI_COMM_WORLD,
                &request);
  MPI_Request_free(&request);
}

static void Collectives(void) {
  MPI_Request requests[3];
  MPI_Comm copy;
  if (!is_first) return;
  MPI_Bcast(sent, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Comm_idup(MPI_COMM_WORLD, &copy, &requests[0]);
  MPI_Ibcast(sent, kLarge, MPI_CHAR, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
  MPI_Request_free(&requests[2]);
}

static void Partitions(void) {
  MPI_Request request;
  if (!is_first) return;
  MPI_Psend_init(sent, 2, kLarge / 2, MPI_CHAR, last, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Pready(0, request);
  MPI_Request_free(&request);
}

static void CollectiveWrite(void) {
  MPI_File file;
  MPI_Request request;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  if (is_first) MPI_File_iwrite_at_all(file, 0, sent, kLarge, MPI_CHAR, &request);
  if (is_first) MPI_Request_free(&request);
}

static void Spawned(void) {
  MPI_Comm others;
  MPI_Comm_get_parent(&others);
  if (others == MPI_COMM_NULL) {
    char* arguments[] = {"spawned", NULL};
    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                   MPI_ERRCODES_IGNORE);
  }
  SendAndFree(0, others);
}

static MPI_Session session = MPI_SESSION_NULL;

static void OpenSession(void) {
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  FreedSend();
}

// In the next three the message has a receive, and must arrive although its sender finalizes first.
static void LateReceive(void) {
  expects_data = is_last;
  if (is_first) SendAndFree(last, MPI_COMM_WORLD);
  if (is_last) usleep(100000);
  if (is_last) MPI_Recv(received, kLarge, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void BothFreed(void) {
  expects_data = is_last;
  if (is_last) ReceiveAndFree();
  if (is_first) usleep(100000);
  if (is_first) SendAndFree(last, MPI_COMM_WORLD);
}

static void SendNotAwaited(void) {
  MPI_Request request;
  expects_data = is_last;
  if (is_last) ReceiveAndFree();
  if (is_first) MPI_Isend(sent, kLarge, MPI_CHAR, last, 1, MPI_COMM_WORLD, &request);
}

static const struct {
  const char* name;
  void (*play)(void);
} kScenes[] = {
    {"freed-send", FreedSend},
    {"freed-synchronous-send", FreedSynchronousSend},
    {"buffered-sends", BufferedSends},
    {"probed-only", ProbedOnly},
    {"freed-exchange", FreedExchange},
    {"collectives", Collectives},
    {"partitions", Partitions},
    {"collective-write", CollectiveWrite},
    {"spawned", Spawned},
    {"open-session", OpenSession},
    {"late-receive", LateReceive},
    {"both-freed", BothFreed},
    {"send-not-awaited", SendNotAwaited},
};

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2);
  program = argv[0];
  MPI_Init(&argc, &argv);
  last = SizeOf(MPI_COMM_WORLD) - 1;
  is_first = RankIn(MPI_COMM_WORLD) == 0;
  is_last = RankIn(MPI_COMM_WORLD) == last;
  memset(sent, 7, kLarge);
  size_t scene = 0;
  while (strcmp(kScenes[scene].name, argv[1]) != 0)
    CHECK(++scene < sizeof kScenes / sizeof *kScenes);
  kScenes[scene].play();
  MPI_Finalize();
  if (session != MPI_SESSION_NULL) MPI_Session_finalize(&session);
  CHECK(!expects_data || memcmp(sent, received, kLarge) == 0);
  return 0;
}
