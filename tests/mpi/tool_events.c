// The tool interface's events tell of each message once, to the callbacks that may hear of it.
// ranks: 2
#include <string.h>

#include "tests/check.h"

typedef struct {
  unsigned long long bytes;
  int comm;
  int peer;
  int tag;
} Message;

typedef struct {
  Message last;
  int count;
  MPI_Count time;
  MPI_Count dropped;
  int freed;
  MPI_T_event_instance instance;
} Log;

static void OnEvent(MPI_T_event_instance instance, MPI_T_event_registration registration,
                    MPI_T_cb_safety safety, void* data) {
  (void)registration;
  (void)safety;
  Log* log = data;
  CHECK_OK(MPI_T_event_copy(instance, &log->last));
  int tag = -1;
  CHECK_OK(MPI_T_event_read(instance, 3, &tag));
  CHECK_EQ(tag, log->last.tag);
  CHECK_EQ(MPI_T_event_read(instance, 4, &tag), MPI_T_ERR_INVALID_INDEX);
  int source = -1;
  MPI_Count time = 0;
  MPI_Count now = 0;
  CHECK_OK(MPI_T_event_get_source(instance, &source));
  CHECK_OK(MPI_T_event_get_timestamp(instance, &time));
  CHECK_OK(MPI_T_source_get_timestamp(source, &now));
  CHECK(log->time <= time && time <= now);
  log->time = time;
  log->instance = instance;
  ++log->count;
  // Any call is allowed here, and raises nothing.
  MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void OnDropped(MPI_Count count, MPI_T_event_registration registration, int source,
                      MPI_T_cb_safety safety, void* data) {
  (void)registration;
  CHECK(source == 0 && safety == MPI_T_CB_REQUIRE_THREAD_SAFE);
  ((Log*)data)->dropped += count;
}

static void OnFree(MPI_T_event_registration registration, MPI_T_cb_safety safety, void* data) {
  (void)registration;
  (void)safety;
  ++((Log*)data)->freed;
}

static void CheckEmpty(MPI_Info info) {
  int keys = -1;
  CHECK_OK(MPI_Info_get_nkeys(info, &keys));
  CHECK_EQ(keys, 0);
  CHECK_OK(MPI_Info_free(&info));
}

static void SourceHasTheClockOfWtime(void) {
  int sources = 0;
  CHECK_OK(MPI_T_source_get_num(&sources));
  CHECK_EQ(sources, 1);
  MPI_T_source_order order = MPI_T_SOURCE_UNORDERED;
  MPI_Count rate = 0;
  MPI_Count ticks = 0;
  MPI_Info info = MPI_INFO_NULL;
  CHECK_OK(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, &order, &rate, NULL, &info));
  CHECK_EQ(order, MPI_T_SOURCE_ORDERED);
  CheckEmpty(info);
  const double before = MPI_Wtime() - 1e-6;
  CHECK_OK(MPI_T_source_get_timestamp(0, &ticks));
  CHECK(before <= (double)ticks / (double)rate &&
        (double)ticks / (double)rate <= MPI_Wtime() + 1e-6);
  CHECK_EQ(MPI_T_source_get_timestamp(1, &ticks), MPI_T_ERR_INVALID_INDEX);
}

static MPI_T_event_registration Listen(const char* name, MPI_T_cb_safety safety, Log* log) {
  int index = -1;
  CHECK_OK(MPI_T_event_get_index(name, &index));
  MPI_Datatype types[3] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
  MPI_Aint places[2] = {-1, -1};
  int elements = 2;
  MPI_T_enum names = MPI_T_ENUM_NULL;
  CHECK_OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &elements, &names, NULL,
                                NULL, NULL, NULL));
  CHECK(elements == 4 && places[0] == 0 && places[1] == sizeof log->last.bytes);
  CHECK(types[0] == MPI_UNSIGNED_LONG_LONG && types[1] == MPI_INT && types[2] == MPI_DATATYPE_NULL);
  char element[8];
  int length = sizeof element;
  CHECK_OK(MPI_T_enum_get_item(names, 2, NULL, element, &length));
  CHECK(strcmp(element, "peer") == 0);

  MPI_T_event_registration registration = NULL;
  CHECK_OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
  CHECK_OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, log, OnEvent));
  CHECK_OK(MPI_T_event_set_dropped_handler(registration, OnDropped));
  return registration;
}

static void UnknownHintsAreIgnored(MPI_T_event_registration registration) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info used = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "colour", "green");
  CHECK_OK(MPI_T_event_handle_set_info(registration, info));
  CHECK_OK(MPI_T_event_handle_get_info(registration, &used));
  CheckEmpty(used);
  CHECK_OK(MPI_T_event_callback_set_info(registration, MPI_T_CB_REQUIRE_NONE, info));
  CHECK_OK(MPI_T_event_callback_get_info(registration, MPI_T_CB_REQUIRE_NONE, &used));
  CheckEmpty(used);
  CHECK_EQ(MPI_T_event_handle_set_info(NULL, info), MPI_T_ERR_INVALID_HANDLE);
  MPI_Info_free(&info);
}

static void Exchange(int tag) {
  const int other = 1 - RankIn(MPI_COMM_WORLD);
  const int sent[3] = {0};
  int received[10];
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(received, 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  MPI_Send(sent, 3, MPI_INT, other, tag, MPI_COMM_WORLD);
  for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Send(sent, 3, MPI_INT, MPI_PROC_NULL, tag, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void CheckLast(const Log* log, int count, int tag) {
  CHECK_EQ(log->count, count);
  CHECK(log->last.bytes == 3 * sizeof(int) && log->last.comm == 0 && log->last.tag == tag);
  CHECK_EQ(log->last.peer, 1 - RankIn(MPI_COMM_WORLD));
}

int main(int argc, char** argv) {
  int provided = 0;
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
  static Log sent;
  static Log received;
  MPI_T_event_registration of_sends = Listen("message_sent", MPI_T_CB_REQUIRE_NONE, &sent);
  MPI_Init(&argc, &argv);
  MPI_T_event_registration of_receives =
      Listen("message_received", MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, &received);
  SourceHasTheClockOfWtime();
  UnknownHintsAreIgnored(of_sends);
  Exchange(5);
  CheckLast(&sent, 1, 5);
  CheckLast(&received, 1, 5);
  CHECK_EQ(MPI_T_event_copy(sent.instance, &sent.last), MPI_T_ERR_INVALID_HANDLE);

  // From here on, only a callback that is safe among threads may run.
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
  Exchange(6);
  Exchange(7);
  CheckLast(&sent, 1, 5);
  CheckLast(&received, 3, 7);
  CHECK_OK(MPI_T_event_register_callback(of_sends, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL,
                                         &sent, OnEvent));
  Exchange(8);
  CheckLast(&sent, 2, 8);
  CHECK(sent.dropped == 2 && received.dropped == 0);

  CHECK_OK(MPI_T_event_handle_free(of_receives, &received, OnFree));
  CHECK_EQ(received.freed, 1);
  CHECK_EQ(MPI_T_event_handle_free(of_receives, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
  Exchange(9);
  CHECK(sent.count == 3 && received.count == 4);
  MPI_Finalize();
  CHECK_OK(MPI_T_finalize());
  CHECK_OK(MPI_T_finalize());
  return 0;
}
