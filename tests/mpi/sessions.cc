// Sessions: alone, in several threads, one after another, and beside the world model.
// ranks: 3

#include <string>
#include <thread>

#include "tests/check.h"

namespace {

MPI_Comm CommOf(MPI_Session session, const char* pset, const char* tag) {
  MPI_Group group = MPI_GROUP_NULL;
  CHECK_OK(MPI_Group_from_session_pset(session, pset, &group));
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  MPI_Group_free(&group);
  return comm;
}

void SumInASession(const char* tag, int addend) {
  MPI_Session session = MPI_SESSION_NULL;
  CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  MPI_Comm comm = CommOf(session, "mpi://WORLD", tag);
  int sum = 0;
  CHECK_OK(MPI_Allreduce(&addend, &sum, 1, MPI_INT, MPI_SUM, comm));
  CHECK_EQ(sum, 3 * addend);
  CHECK_CLASS(MPI_Comm_rank(comm, nullptr), MPI_ERR_ARG);
  CHECK_OK(MPI_Comm_disconnect(&comm));
  CHECK_OK(MPI_Session_finalize(&session));
  CHECK_EQ(session, MPI_SESSION_NULL);
}

int errors_handled = 0;

void CountError(MPI_Session* /*session*/, int* /*code*/, ...) { ++errors_handled; }

// Frees `info`.
std::string ValueIn(MPI_Info info, const char* key) {
  char value[64] = "";
  int found = 0;
  MPI_Info_get(info, key, sizeof value - 1, value, &found);
  MPI_Info_free(&info);
  return value;
}

void ASessionDescribesItself() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Session_create_errhandler(CountError, &handler);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "many");
  MPI_Session session = MPI_SESSION_NULL;
  CHECK_CLASS(MPI_Session_init(info, handler, &session), MPI_ERR_ARG);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_SERIALIZED");
  CHECK_OK(MPI_Session_init(info, handler, &session));
  MPI_Info_free(&info);
  MPI_Session_get_info(session, &info);
  CHECK(ValueIn(info, "thread_level") == "MPI_THREAD_SERIALIZED");

  int count = 0;
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
  std::string sets;
  for (int index = 0; index < count; ++index) {
    int size = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &size, nullptr);
    std::string name(size - 1, '?');
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &size, name.data());
    MPI_Session_get_pset_info(session, name.c_str(), &info);
    sets += name + "=" + ValueIn(info, "mpi_size") + " ";
  }
  CHECK(sets == "mpi://WORLD=3 mpi://SELF=1 ");

  MPI_Group group = MPI_GROUP_NULL;
  CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://OTHER", &group), MPI_ERR_ARG);
  CHECK_OK(MPI_Session_call_errhandler(session, MPI_ERR_OTHER));
  CHECK_EQ(errors_handled, 3);
  MPI_Comm comm = CommOf(session, "mpi://self", "self");
  CHECK_EQ(SizeOf(comm), 1);
  CHECK_CLASS(MPI_Comm_set_errhandler(comm, handler), MPI_ERR_ERRHANDLER);
  MPI_Comm_group(comm, &group);
  CHECK_CLASS(MPI_Comm_create_from_group(group, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, nullptr),
              MPI_ERR_ARG);
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
  MPI_Errhandler_free(&handler);
}

// Deadlocks if the library keeps other threads out while a callback runs.
int WaitForAnotherThreadsCall(MPI_Comm comm, int /*key*/, void* /*value*/, void* size) {
  std::thread([&] { *static_cast<int*>(size) = SizeOf(comm); }).join();
  return MPI_SUCCESS;
}

void OtherThreadsCallDuringACallback() {
  int size = 0;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, WaitForAnotherThreadsCall, &key, &size);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr);
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
  MPI_Comm_free_keyval(&key);
  CHECK_EQ(size, 3);
}

}  // namespace

int main() {
  std::thread other([] {
    for (int round = 0; round < 10; ++round) SumInASession("other", round);
  });
  for (int round = 0; round < 10; ++round) SumInASession("main", 100 + round);
  other.join();
  ASessionDescribesItself();
  int initialized = -1;
  MPI_Initialized(&initialized);
  CHECK_EQ(initialized, 0);

  int provided = -1;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  OtherThreadsCallDuringACallback();
  SumInASession("main", 1);
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  MPI_Finalize();
  SumInASession("main", 2);
}
