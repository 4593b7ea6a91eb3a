// Calls that serve other languages and older programs: conversions of handles and statuses, and
// names that the standard has replaced.
// ranks: 2
// nodes: 1
#include <string.h>

#include "tests/check.h"

// A handle comes back from either kind of integer, and differs from the null handle's there.
#define CHECK_ROUND_TRIP(Kind, handle, null)                             \
  do {                                                                   \
    CHECK(MPI_##Kind##_f2c(MPI_##Kind##_c2f(handle)) == (handle));       \
    CHECK(MPI_##Kind##_f2c(MPI_##Kind##_c2f(null)) == (null));           \
    CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle)); \
    CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(null)) == (null));     \
    CHECK(MPI_##Kind##_c2f(handle) != MPI_##Kind##_c2f(null));           \
  } while (0)

static int handled = MPI_SUCCESS;

static void Handle(MPI_Comm* comm, int* code, ...) {
  CHECK(*comm == MPI_COMM_SELF);
  handled = *code;
}

static void Keep(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(*type == MPI_CHAR);
  memcpy(inout, in, *count);
}

static void Handles(void) {
  MPI_Group group = MPI_GROUP_NULL;
  CHECK_OK(MPI_Comm_group(MPI_COMM_WORLD, &group));
  CHECK_ROUND_TRIP(Group, group, MPI_GROUP_NULL);
  CHECK_OK(MPI_Group_free(&group));

  MPI_Info info = MPI_INFO_NULL;
  CHECK_OK(MPI_Info_create(&info));
  CHECK_ROUND_TRIP(Info, info, MPI_INFO_NULL);
  CHECK_OK(MPI_Info_free(&info));

  MPI_Op op = MPI_OP_NULL;
  CHECK_OK(MPI_Op_create(Keep, 0, &op));
  CHECK_ROUND_TRIP(Op, op, MPI_OP_NULL);
  CHECK_OK(MPI_Op_free(&op));

  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_dup(MPI_INT, &type));
  CHECK_ROUND_TRIP(Type, type, MPI_DATATYPE_NULL);
  CHECK_ROUND_TRIP(Type, MPI_DOUBLE_INT, MPI_DATATYPE_NULL);
  CHECK_OK(MPI_Type_free(&type));
}

static void SessionsAndTheirHandlers(void) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
  CHECK_ROUND_TRIP(Session, session, MPI_SESSION_NULL);
  CHECK_OK(MPI_Session_set_errhandler(session, MPI_ERRORS_RETURN));
  CHECK_OK(MPI_Session_get_errhandler(session, &handler));
  CHECK(handler == MPI_ERRORS_RETURN);
  MPI_Group group = MPI_GROUP_NULL;
  CHECK_CLASS(MPI_Group_from_session_pset(session, "no://such", &group), MPI_ERR_ARG);
  CHECK_OK(MPI_Session_finalize(&session));
}

static void Statuses(const MPI_Status* original) {
  MPI_Fint numbers[MPI_F_STATUS_SIZE];
  MPI_F08_status record;
  MPI_Status back[2];
  CHECK_OK(MPI_Status_c2f(original, numbers));
  CHECK(numbers[MPI_F_SOURCE] == 0 && numbers[MPI_F_TAG] == 9);
  CHECK_EQ(numbers[MPI_F_ERROR], MPI_ERR_TAG);
  CHECK_OK(MPI_Status_f2f08(numbers, &record));
  CHECK(record.MPI_SOURCE == 0 && record.MPI_TAG == 9 && record.MPI_ERROR == MPI_ERR_TAG);
  CHECK_OK(MPI_Status_f082c(&record, &back[0]));

  memset(numbers, 0, sizeof numbers);
  memset(&record, 0, sizeof record);
  CHECK_OK(MPI_Status_c2f08(original, &record));
  CHECK_OK(MPI_Status_f082f(&record, numbers));
  CHECK_OK(MPI_Status_f2c(numbers, &back[1]));
  for (int i = 0; i < 2; ++i) {
    int count = 0;
    CHECK_OK(MPI_Get_count(&back[i], MPI_CHAR, &count));
    CHECK(count == 4 && back[i].MPI_TAG == 9 && back[i].MPI_ERROR == MPI_ERR_TAG);
  }
  CHECK_CLASS(MPI_Status_c2f(MPI_STATUS_IGNORE, numbers), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Status_f2c(MPI_F_STATUS_IGNORE, back), MPI_ERR_ARG);
}

static void Messages(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  char text[8];
  CHECK_OK(MPI_Issend("abc", 4, MPI_CHAR, 0, 9, MPI_COMM_SELF, &request));
  CHECK_ROUND_TRIP(Request, request, MPI_REQUEST_NULL);
  CHECK_OK(MPI_Mprobe(0, 9, MPI_COMM_SELF, &message, &status));
  CHECK_ROUND_TRIP(Message, message, MPI_MESSAGE_NULL);
  CHECK_OK(MPI_Mrecv(text, sizeof text, MPI_CHAR, &message, &status));
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  status.MPI_ERROR = MPI_ERR_TAG;
  Statuses(&status);
}

static void OldErrorHandlers(void) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Errhandler found = MPI_ERRHANDLER_NULL;
  CHECK_OK(MPI_Errhandler_create(Handle, &handler));
  CHECK_ROUND_TRIP(Errhandler, handler, MPI_ERRHANDLER_NULL);
  CHECK_OK(MPI_Errhandler_set(MPI_COMM_SELF, handler));
  CHECK_OK(MPI_Errhandler_get(MPI_COMM_SELF, &found));
  CHECK(found == handler);
  CHECK_OK(MPI_Errhandler_free(&found));
  CHECK_OK(MPI_Errhandler_free(&handler));
  CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_SELF), MPI_ERR_RANK);
  CHECK_CLASS(handled, MPI_ERR_RANK);
}

static int CountDeletion(MPI_Comm comm, int keyval, void* value, void* deletions) {
  CHECK(comm != MPI_COMM_NULL && keyval != MPI_KEYVAL_INVALID && value == &handled);
  ++*(int*)deletions;
  return MPI_SUCCESS;
}

static void OldAttributes(void) {
  int deletions = 0;
  int key = MPI_KEYVAL_INVALID;
  int found = 0;
  void* value = NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  CHECK_OK(MPI_Keyval_create(MPI_DUP_FN, CountDeletion, &key, &deletions));
  CHECK_OK(MPI_Attr_put(MPI_COMM_SELF, key, &handled));
  CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &copy));
  CHECK_OK(MPI_Attr_delete(MPI_COMM_SELF, key));
  CHECK_OK(MPI_Attr_get(MPI_COMM_SELF, key, &value, &found));
  CHECK(!found && deletions == 1);
  CHECK_OK(MPI_Attr_get(copy, key, &value, &found));
  CHECK(found && value == &handled);
  CHECK_OK(MPI_Keyval_free(&key));
  CHECK(key == MPI_KEYVAL_INVALID && deletions == 1);
  CHECK_OK(MPI_Comm_free(&copy));
  CHECK_EQ(deletions, 2);
}

static void ExpectAndFree(MPI_Info info, const char* key, const char* expected) {
  char value[16];
  int length = sizeof value;
  int found = 0;
  CHECK_OK(MPI_Info_get_string(info, key, &length, value, &found));
  CHECK(found && strcmp(value, expected) == 0);
  CHECK_OK(MPI_Info_free(&info));
}

static void Hints(void) {
  const char* key = "mpi_assert_no_any_tag";
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info used = MPI_INFO_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Info_create(&hints));
  CHECK_OK(MPI_Info_set(hints, key, "true"));
  CHECK_OK(MPI_Comm_idup_with_info(MPI_COMM_WORLD, hints, &comm, &request));
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Comm_get_info(comm, &used));
  ExpectAndFree(used, key, "true");
  CHECK_OK(MPI_Info_set(hints, key, "false"));
  CHECK_OK(MPI_Comm_set_info(comm, hints));
  CHECK_OK(MPI_Comm_get_info(comm, &used));
  ExpectAndFree(used, key, "false");
  CHECK_OK(MPI_Info_free(&hints));
  CHECK_OK(MPI_Comm_free(&comm));
}

static void RemoteSize(void) {
  MPI_Comm inter = MPI_COMM_NULL;
  int size = 0;
  CHECK_OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - RankIn(MPI_COMM_WORLD), 0,
                                &inter));
  CHECK_OK(MPI_Comm_remote_size(inter, &size));
  CHECK_EQ(size, 1);
  CHECK_CLASS(MPI_Comm_remote_size(MPI_COMM_SELF, &size), MPI_ERR_COMM);
  CHECK_OK(MPI_Comm_free(&inter));
}

static void AbiQueries(void) {
  MPI_Info info = MPI_INFO_NULL;
  CHECK_OK(MPI_Abi_get_info(&info));
  ExpectAndFree(info, "mpi_count_size", "8");
  int truth[2] = {-1, -1};
  int is_set = 0;
  CHECK_OK(MPI_Abi_get_fortran_booleans(sizeof(int), &truth[1], &truth[0], &is_set));
  CHECK(is_set && truth[0] == 0 && truth[1] == 1);
  CHECK_CLASS(MPI_Abi_set_fortran_booleans(sizeof(int), &truth[0], &truth[1]), MPI_ERR_ABI);
}

static void GpuStreams(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  CHECK_CLASS(MPIX_Isend_enqueue(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request),
              MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_CLASS(MPIX_Irecv_enqueue(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request),
              MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_CLASS(MPIX_Waitall_enqueue(1, &request, &status), MPI_ERR_UNSUPPORTED_OPERATION);
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  OldErrorHandlers();  // From here on, errors on MPI_COMM_SELF return.
  OldAttributes();
  Handles();
  SessionsAndTheirHandlers();
  Messages();
  Hints();
  RemoteSize();
  AbiQueries();
  GpuStreams();
  CHECK_OK(MPI_Finalize());
  return 0;
}
