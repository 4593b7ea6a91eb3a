// The tool interface's lifetime, control variables, performance variables and categories.
// ranks: 2
#include <string.h>

#include "tests/check.h"

enum { kRoom = 256, kMostItems = 64 };

static void InitializationsAreCounted(void) {
  int count = 0;
  int provided = -1;
  CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(MPI_T_init_thread(-77, &provided), MPI_T_ERR_INVALID);
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided));
  CHECK_EQ(provided, MPI_THREAD_FUNNELED);
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  CHECK_OK(MPI_T_pvar_session_create(&session));
  CHECK_OK(MPI_T_finalize());
  CHECK_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  CHECK_OK(MPI_T_finalize());
  CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
  CHECK_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);
}

static int CvarName(int index, char* name, int* length) {
  return MPI_T_cvar_get_info(index, name, length, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

static void StringsFollowTheConvention(void) {
  int index = -1;
  CHECK_OK(MPI_T_cvar_get_index("MPID_PROGRESS", &index));
  char name[kRoom] = "untouched";
  int length = 0;
  CHECK_OK(CvarName(index, name, &length));
  CHECK(length == sizeof "MPID_PROGRESS" && strcmp(name, "untouched") == 0);
  length = 5;
  CHECK_OK(CvarName(index, name, &length));
  CHECK(length == 5 && memcmp(name, "MPID\0ched", 9) == 0);
  length = kRoom;
  CHECK_OK(CvarName(index, name, &length));
  CHECK(length == sizeof "MPID_PROGRESS" && strcmp(name, "MPID_PROGRESS") == 0);
  CHECK_EQ(CvarName(-1, name, &length), MPI_T_ERR_INVALID_INDEX);
  CHECK_EQ(MPI_T_cvar_get_index("MPID_", &index), MPI_T_ERR_INVALID_NAME);
  CHECK_EQ(MPI_T_cvar_get_index(NULL, &index), MPI_T_ERR_INVALID);
}

static MPI_T_cvar_handle OpenCvar(const char* name, MPI_Datatype type, int scope, int count,
                                  MPI_T_enum* names) {
  int index = -1;
  CHECK_OK(MPI_T_cvar_get_index(name, &index));
  MPI_Datatype its_type = MPI_DATATYPE_NULL;
  int bind = -1;
  int its_scope = -1;
  CHECK_OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &its_type, names, NULL, NULL, &bind,
                               &its_scope));
  CHECK(its_type == type && bind == MPI_T_BIND_NO_OBJECT && its_scope == scope);
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int its_count = 0;
  CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &its_count));
  CHECK_EQ(its_count, count);
  return handle;
}

// Says whether the worker does all the work.
static int SettingsAreControlVariables(void) {
  MPI_T_enum names = MPI_T_ENUM_NULL;
  MPI_T_cvar_handle handle = OpenCvar("MPID_PROGRESS", MPI_INT, MPI_T_SCOPE_READONLY, 1, &names);
  int mode = -1;
  CHECK_OK(MPI_T_cvar_read(handle, &mode));
  int choices = 0;
  CHECK_OK(MPI_T_enum_get_info(names, &choices, NULL, NULL));
  CHECK_EQ(choices, 2);
  char text[kRoom];
  int length = kRoom;
  int value = -1;
  CHECK_OK(MPI_T_enum_get_item(names, mode, &value, text, &length));
  const char* given = getenv("MPID_PROGRESS");
  CHECK(value == mode && strcmp(text, given ? given : "assisted") == 0);
  CHECK_EQ(MPI_T_enum_get_item(names, 2, &value, text, &length), MPI_T_ERR_INVALID_INDEX);
  CHECK_EQ(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &choices, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_cvar_write(handle, &value), MPI_T_ERR_CVAR_SET_NEVER);
  MPI_T_cvar_handle stale = handle;
  CHECK_OK(MPI_T_cvar_handle_free(&handle));
  CHECK(handle == MPI_T_CVAR_HANDLE_NULL);
  CHECK_EQ(MPI_T_cvar_read(stale, &value), MPI_T_ERR_INVALID_HANDLE);

  handle = OpenCvar("MPID_SSH", MPI_CHAR, MPI_T_SCOPE_READONLY, sizeof "ssh", &names);
  CHECK_OK(MPI_T_cvar_read(handle, text));
  CHECK(names == MPI_T_ENUM_NULL && strcmp(text, "ssh") == 0);

  handle = OpenCvar("pcontrol_level", MPI_INT, MPI_T_SCOPE_LOCAL, 1, NULL);
  CHECK_OK(MPI_Pcontrol(7));
  CHECK_OK(MPI_T_cvar_read(handle, &value));
  CHECK_EQ(value, 7);
  const int on = 1;
  CHECK_OK(MPI_T_cvar_write(handle, &on));
  CHECK_OK(MPI_T_cvar_read(handle, &value));
  CHECK_EQ(value, on);
  return mode;
}

static MPI_T_pvar_handle OpenPvar(MPI_T_pvar_session session, const char* name, int kind) {
  int index = -1;
  CHECK_EQ(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_TIMER, &index), MPI_T_ERR_INVALID_NAME);
  CHECK_OK(MPI_T_pvar_get_index(name, kind, &index));
  MPI_Datatype type = MPI_DATATYPE_NULL;
  int its_kind = -1;
  int readonly = -1;
  int continuous = -1;
  int atomic = -1;
  CHECK_OK(MPI_T_pvar_get_info(index, NULL, NULL, NULL, &its_kind, &type, NULL, NULL, NULL, NULL,
                               &readonly, &continuous, &atomic));
  CHECK(type == MPI_UNSIGNED_LONG_LONG && its_kind == kind);
  const int is_level = kind == MPI_T_PVAR_CLASS_LEVEL;
  CHECK(readonly == is_level && continuous == is_level && atomic == !is_level);
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  int count = 0;
  CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
  CHECK_EQ(count, 1);
  return handle;
}

static unsigned long long ValueOf(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  unsigned long long value = 0;
  CHECK_OK(MPI_T_pvar_read(session, handle, &value));
  return value;
}

static void SendToSelf(int messages, int bytes) {
  static char sent[1 << 17];
  static char received[sizeof sent];
  for (int i = 0; i < messages; ++i) {
    MPI_Sendrecv(sent, bytes, MPI_CHAR, 0, 0, received, bytes, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
  }
}

static void CountersCountWhileStarted(int worker_does_all) {
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  MPI_T_pvar_session other = MPI_T_PVAR_SESSION_NULL;
  CHECK_OK(MPI_T_pvar_session_create(&session));
  CHECK_OK(MPI_T_pvar_session_create(&other));
  MPI_T_pvar_handle by_rank = OpenPvar(session, "matches_by_rank", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_handle by_worker = OpenPvar(session, "matches_by_worker", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_handle bytes = OpenPvar(session, "bytes_received", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle apart = OpenPvar(other, "messages_received", MPI_T_PVAR_CLASS_COUNTER);
  SendToSelf(1, 10);
  CHECK_EQ(ValueOf(session, bytes), 0);
  CHECK_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  SendToSelf(3, 10);
  CHECK_OK(MPI_T_pvar_start(other, apart));
  SendToSelf(2, 100000);
  CHECK_OK(MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES));
  SendToSelf(4, 10);
  CHECK_EQ(ValueOf(session, by_rank) + ValueOf(session, by_worker), 5);
  CHECK(!worker_does_all || ValueOf(session, by_rank) == 0);
  CHECK_EQ(ValueOf(session, bytes), 200030);
  CHECK_EQ(ValueOf(other, apart), 6);

  unsigned long long value = 0;
  CHECK_OK(MPI_T_pvar_readreset(other, apart, &value));
  CHECK_EQ(value, 6);
  SendToSelf(1, 0);
  CHECK_EQ(ValueOf(other, apart), 1);
  value = 40;
  CHECK_OK(MPI_T_pvar_write(other, apart, &value));
  SendToSelf(2, 0);
  CHECK_EQ(ValueOf(other, apart), 42);
  CHECK_OK(MPI_T_pvar_reset(session, bytes));
  CHECK_EQ(ValueOf(session, bytes), 0);

  CHECK_EQ(MPI_T_pvar_read(session, apart, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_OK(MPI_T_pvar_handle_free(other, &apart));
  CHECK(apart == MPI_T_PVAR_HANDLE_NULL);
  CHECK_OK(MPI_T_pvar_session_free(&other));
  CHECK(other == MPI_T_PVAR_SESSION_NULL);
}

// The other rank is silent meanwhile: it waits for this one's turn to end.
static void LevelsShowTheQueues(void) {
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  CHECK_OK(MPI_T_pvar_session_create(&session));
  MPI_T_pvar_handle posted = OpenPvar(session, "posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  MPI_T_pvar_handle unexpected = OpenPvar(session, "unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(NULL, 0, MPI_INT, 0, 9, MPI_COMM_SELF, &request);
  for (int tag = 0; tag < 3; ++tag) MPI_Send(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF);
  MPI_Probe(0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  CHECK_EQ(ValueOf(session, posted), 1);
  CHECK_EQ(ValueOf(session, unexpected), 3);
  for (int tag = 0; tag < 3; ++tag) {
    MPI_Recv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  }
  MPI_Send(NULL, 0, MPI_INT, 0, 9, MPI_COMM_SELF);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(ValueOf(session, posted) == 0 && ValueOf(session, unexpected) == 0);
  CHECK_EQ(MPI_T_pvar_stop(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK_EQ(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
  CHECK_OK(MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES));
}

// Clears the members' places in `unseen`, where each must still be set.
static void CrossOff(int (*list)(int, int, int*), int category, int count, int* unseen) {
  int indices[kMostItems + 1];
  indices[count] = -1;
  CHECK_OK(list(category, count + 1, indices));
  CHECK_EQ(indices[count], -1);
  for (int i = 0; i < count; ++i) CHECK_EQ(unseen[indices[i]]--, 1);
}

static void EverythingIsInOneCategory(void) {
  int (*const counts[])(int*) = {MPI_T_cvar_get_num, MPI_T_pvar_get_num, MPI_T_event_get_num,
                                 MPI_T_category_get_num};
  int (*const lists[])(int, int, int*) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars,
                                          MPI_T_category_get_events, MPI_T_category_get_categories};
  int categories = 0;
  int root = -1;
  int before = -1;
  CHECK_OK(MPI_T_category_changed(&before));
  CHECK_OK(MPI_T_category_get_num(&categories));
  CHECK_OK(MPI_T_category_get_index("mpid", &root));
  for (int kind = 0; kind < 4; ++kind) {
    int total = 0;
    CHECK_OK(counts[kind](&total));
    CHECK(total > 0 && total <= kMostItems);
    int unseen[kMostItems] = {0};
    for (int i = 0; i < total; ++i) unseen[i] = kind != 3 || i != root;
    for (int category = 0; category < categories; ++category) {
      int members[4];
      CHECK_OK(MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &members[0], &members[1],
                                       &members[3]));
      CHECK_OK(MPI_T_category_get_num_events(category, &members[2]));
      CrossOff(lists[kind], category, members[kind], unseen);
    }
    for (int i = 0; i < total; ++i) CHECK_EQ(unseen[i], 0);
  }
  int after = -2;
  CHECK_OK(MPI_T_category_changed(&after));
  CHECK_EQ(after, before);
}

int main(int argc, char** argv) {
  InitializationsAreCounted();
  StringsFollowTheConvention();
  const int worker_does_all = SettingsAreControlVariables();
  MPI_Init(&argc, &argv);
  CountersCountWhileStarted(worker_does_all);
  if (RankIn(MPI_COMM_WORLD) == 0) {
    LevelsShowTheQueues();
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  EverythingIsInOneCategory();
  CHECK_OK(MPI_T_finalize());
  return 0;
}
