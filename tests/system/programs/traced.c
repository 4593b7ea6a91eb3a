// Makes calls whose trace and profile are known. The argument names the scene.
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "tests/check.h"

enum { kLarge = 200000, kRounds = 300 };

static char sent[kLarge];
static char received[kLarge];
static int next;
static int previous;

static void Pass(int bytes, int tag) {
  MPI_Sendrecv(sent, bytes, MPI_CHAR, next, tag, received, kLarge, MPI_CHAR, previous, tag,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void Receive(int way, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Message message = MPI_MESSAGE_NULL;
  if (way == 0) {
    MPI_Recv(received, kLarge, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  } else if (way == 1) {
    MPI_Irecv(received, kLarge, MPI_CHAR, previous, MPI_ANY_TAG, comm, &request);
    for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (way == 2) {
    MPI_Mprobe(previous, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(received, kLarge, MPI_CHAR, &message, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv_init(received, kLarge, MPI_CHAR, previous, MPI_ANY_TAG, comm, &request);
    MPI_Start(&request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
  }
}

// Each message has a size of its own, so an arrow that joins the wrong calls shows.
static void RandomMessages(void) {
  MPI_Comm comms[2] = {MPI_COMM_WORLD};
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
  uint64_t seed = 11;
  for (int round = 1; round <= kRounds; ++round) {
    MPI_Comm comm = comms[RandomBelow(&seed, 2)];
    const int bytes = round + (RandomBelow(&seed, 10) == 0 ? kLarge / 2 : 0);
    const int tag = (int)RandomBelow(&seed, 3);
    const uint32_t way = RandomBelow(&seed, 3);
    MPI_Request request = MPI_REQUEST_NULL;
    (way == 0   ? MPI_Isend
     : way == 1 ? MPI_Issend
                : MPI_Send_init)(sent, bytes, MPI_CHAR, next, tag, comm, &request);
    if (way == 2) MPI_Start(&request);
    Receive((int)RandomBelow(&seed, 4), comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (way == 2) MPI_Request_free(&request);
  }
}

// Only the last of the four messages has an arrow.
static void MessagesWithoutBothEnds(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Issend(sent, 1, MPI_CHAR, next, 0, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Bsend(sent, 2, MPI_CHAR, next, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  MPI_Pcontrol(2);  // mpiexec hears of the cancelled send before it hears of any receive.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(sent, 3, MPI_CHAR, next, 0, MPI_COMM_WORLD);
  MPIL_Trace_off();
  XMPI_Buoy("unseen");
  MPI_Recv(received, kLarge, MPI_CHAR, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPIL_Trace_on();
  Pass(4, 0);
}

static void Steering(void) {
  MessagesWithoutBothEnds();
  XMPI_Buoy("a \"mark\"\n\xff that is longer than the room that one record has for it");
  XMPI_Coloron(255, 128, 0);
  XMPI_Coloron(0, 0, 1);
  MPI_Bcast(sent, 5, MPI_INT, 1, MPI_COMM_WORLD);
  XMPI_Coloroff();
  MPI_Allreduce(MPI_IN_PLACE, sent, 6, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
  XMPI_Coloroff();
  MPI_Pcontrol(0);
  MPI_Scan(MPI_IN_PLACE, sent, 1, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
  MPI_Pcontrol(1);
  const int counts[2] = {1, 2};
  const int places[2] = {0, 1};
  MPI_Gatherv(sent, 1 + RankIn(MPI_COMM_WORLD), MPI_DOUBLE, received, counts, places, MPI_DOUBLE, 0,
              MPI_COMM_WORLD);
  MPI_Scatterv(sent, counts, places, MPI_INT, received, 1 + RankIn(MPI_COMM_WORLD), MPI_INT, 0,
               MPI_COMM_WORLD);
}

static void Others(void) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Win_create(received, kLarge, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_get_group(window, &all);
  MPI_Win_post(all, 0, window);
  MPI_Win_start(all, 0, window);
  MPI_Put(sent, 7, MPI_INT, next, 0, 7, MPI_INT, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  MPI_Win_free(&window);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_ordered(file, sent, 9, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

static void* PassMany(void* tag) {
  for (int round = 0; round < kRounds; ++round) {
    MPI_Sendrecv(sent, round, MPI_CHAR, next, *(int*)tag, received + *(int*)tag * kRounds, kRounds,
                 MPI_CHAR, previous, *(int*)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return NULL;
}

static void Threads(void) {
  int tags[2] = {0, 1};
  pthread_t other = 0;
  CHECK_EQ(pthread_create(&other, NULL, PassMany, &tags[1]), 0);
  PassMany(&tags[0]);
  pthread_join(other, NULL);
}

static void Crash(void) {
  if (RankIn(MPI_COMM_WORLD) == 0) {
    Pass(1, 0);  // It sends, and then waits for good.
  } else {
    MPI_Recv(received, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    XMPI_Buoy("last words");
    raise(SIGKILL);
  }
}

static void Pause(void) {
  XMPI_Buoy("paused");
  CHECK_OK(MPIL_Signal(MPI_COMM_WORLD, 0, 1));
  getchar();
}

static void Poll(void) {
  for (int round = 0, found = 0; round < kRounds; ++round) {
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  }
}

static void Spawn(char** argv) {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
    MPI_Send(sent, 1, MPI_CHAR, RankIn(other), 0, other);
  } else {
    MPI_Recv(received, 1, MPI_CHAR, RankIn(other), 0, other, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&other);
}

static void PrintSettings(void) {
  int count = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &count);
  MPI_T_cvar_get_num(&count);
  for (int index = 0; index < count; ++index) {
    char name[64];
    int length = sizeof name;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    MPI_T_cvar_get_info(index, name, &length, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &length);
    int number = 0;
    CHECK_OK(MPI_T_cvar_read(handle, type == MPI_INT ? (void*)&number : received));
    type == MPI_INT ? printf("%s=%d\n", name, number) : printf("%s=%s\n", name, received);
  }
}

int main(int argc, char** argv) {
  const char* scene = argv[1];
  int level = strcmp(scene, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  const int size = SizeOf(MPI_COMM_WORLD);
  next = (RankIn(MPI_COMM_WORLD) + 1) % size;
  previous = (next + 2 * size - 2) % size;
  if (strcmp(scene, "random") == 0) RandomMessages();
  if (strcmp(scene, "steering") == 0) Steering();
  if (strcmp(scene, "others") == 0) Others();
  if (strcmp(scene, "threads") == 0) Threads();
  if (strcmp(scene, "crash") == 0) Crash();
  if (strcmp(scene, "pause") == 0) Pause();
  if (strcmp(scene, "poll") == 0) Poll();
  if (strcmp(scene, "spawn") == 0) Spawn(argv);
  if (strcmp(scene, "settings") == 0) PrintSettings();
  for (int call = strcmp(scene, "flood") == 0 ? atoi(argv[2]) : 0; call > 0; --call) {
    RankIn(MPI_COMM_SELF);
  }
  MPI_Finalize();
  return 0;
}
