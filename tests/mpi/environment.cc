// The objects that are local to a rank, and the start and end of the world model.
// ranks: 2
// nodes: 1

#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "tests/check.h"

namespace {

std::string ValueIn(MPI_Info info, const char* key) {
  char value[MPI_MAX_INFO_VAL + 1] = "(none)";
  int size = sizeof value;
  int found = 0;
  CHECK_OK(MPI_Info_get_string(info, key, &size, value, &found));
  return value;
}

std::string StringOf(int code) {
  char text[MPI_MAX_ERROR_STRING];
  int length = -1;
  CHECK_OK(MPI_Error_string(code, text, &length));
  return {text, static_cast<size_t>(length)};
}

void CheckPhase(int expect_initialized, int expect_finalized) {
  int flag = -1;
  MPI_Initialized(&flag);
  CHECK_EQ(flag, expect_initialized);
  MPI_Finalized(&flag);
  CHECK_EQ(flag, expect_finalized);
}

void InfoKeepsKeysInOrder() {
  MPI_Info first = MPI_INFO_NULL;
  MPI_Info_create(&first);
  for (const char* key : {"c", "a", "b", "a"}) MPI_Info_set(first, key, "long value");
  MPI_Info_delete(first, "c");
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_dup(first, &info);
  MPI_Info_free(&first);
  int number = -1;
  MPI_Info_get_nkeys(info, &number);
  CHECK_EQ(number, 2);
  char text[MPI_MAX_INFO_KEY + 1];
  MPI_Info_get_nthkey(info, 1, text);
  CHECK(text == std::string("b"));
  int found = 0;
  number = 5;
  MPI_Info_get_string(info, "a", &number, text, &found);
  CHECK(found == 1 && number == 11 && text == std::string("long"));
  MPI_Info_get(info, "a", 6, text, &found);
  MPI_Info_get_valuelen(info, "a", &number, &found);
  CHECK(number == 10 && text == std::string("long v"));
  MPI_Info_get_string(info, "c", &number, text, &found);
  CHECK(found == 0 && number == 10 && text == std::string("long v"));
  MPI_Info_free(&info);
}

void AnyThreadMayUseInfoAtAnyTime() {
  const auto work = [] {
    for (int round = 0; round < 2000; ++round) InfoKeepsKeysInOrder();
  };
  std::thread other(work);
  work();
  other.join();
}

int Predefined(int key) {
  int* value = nullptr;
  int found = 0;
  CHECK_OK(MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found));
  CHECK(found != 0);
  return *value;
}

void TheEnvironmentIsDescribed(const char* command) {
  CHECK(ValueIn(MPI_INFO_ENV, "command") == command);
  CHECK(ValueIn(MPI_INFO_ENV, "maxprocs") == "2");
  CHECK(ValueIn(MPI_INFO_ENV, "thread_level") == "MPI_THREAD_FUNNELED");
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create_env(0, nullptr, &info);
  CHECK(ValueIn(info, "command") == command && ValueIn(info, "maxprocs") == "(none)");
  MPI_Info_free(&info);
  CHECK_EQ(Predefined(MPI_TAG_UB), INT32_MAX);
  CHECK_EQ(Predefined(MPI_HOST), MPI_PROC_NULL);
  CHECK_EQ(Predefined(MPI_IO), MPI_ANY_SOURCE);
  CHECK_EQ(Predefined(MPI_APPNUM), 0);
  CHECK(Predefined(MPI_UNIVERSE_SIZE) >= 1);
  char text[MPI_MAX_LIBRARY_VERSION_STRING];
  int number = -1;
  MPI_Get_library_version(text, &number);
  CHECK(std::string(text, number).starts_with("mpid "));
  int minor = -1;
  MPI_Get_version(&number, &minor);
  CHECK(number == MPI_VERSION && minor == MPI_SUBVERSION);
  MPI_Abi_get_version(&number, &minor);
  CHECK(number == -1 && minor == -1);
  MPI_Abi_get_fortran_info(&info);
  MPI_Type_size(MPI_INTEGER, &number);
  CHECK(ValueIn(info, "mpi_integer_size") == std::to_string(number));
  CHECK_CLASS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
  MPI_Info_free(&info);
  MPI_Query_thread(&number);
  CHECK_EQ(number, MPI_THREAD_FUNNELED);
  MPI_Is_thread_main(&number);
  std::thread([&] { MPI_Is_thread_main(&minor); }).join();
  CHECK(number == 1 && minor == 0);
  const double start = MPI_Wtime();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  CHECK(MPI_Wtime() - start >= 0.002 - MPI_Wtick() && MPI_Wtick() > 0);
}

// Attributes here are strings, and the extra state is the code that the callbacks return.
std::string deleted;

int CopyTail(MPI_Comm /*comm*/, int /*key*/, void* code, void* value, void* copy, int* keep) {
  *static_cast<char**>(copy) = static_cast<char*>(value) + 1;
  *keep = 1;
  return *static_cast<int*>(code);
}

int NoteDeletion(MPI_Comm comm, int /*key*/, void* value, void* code) {
  CheckPhase(1, 0);
  CHECK_OK(MPI_Barrier(comm));
  deleted += static_cast<char*>(value) + std::string(";");
  return code != nullptr ? *static_cast<int*>(code) : MPI_SUCCESS;
}

void Set(MPI_Comm comm, int key, const char* value) {
  CHECK_OK(MPI_Comm_set_attr(comm, key, const_cast<char*>(value)));
}

void AttributesFollowTheirCallbacks() {
  int code = MPI_SUCCESS;
  int keys[3];
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, NoteDeletion, &keys[0], nullptr);
  MPI_Comm_create_keyval(CopyTail, NoteDeletion, &keys[1], &code);
  MPI_Keyval_create(MPI_NULL_COPY_FN, NoteDeletion, &keys[2], nullptr);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  Set(comm, keys[0], "old");
  Set(comm, keys[0], "same");
  Set(comm, keys[1], "tail");
  Set(comm, keys[2], "never");
  MPI_Comm_free_keyval(&keys[0]);
  CHECK_EQ(keys[0], MPI_KEYVAL_INVALID);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &copy);
  const char* value = nullptr;
  int found = -1;
  MPI_Attr_get(copy, keys[2], &value, &found);
  CHECK_EQ(found, 0);
  MPI_Comm_get_attr(copy, keys[1], &value, &found);
  CHECK(found == 1 && value == std::string("ail"));
  MPI_Comm_free(&copy);
  CHECK(deleted == "old;ail;same;");

  deleted.clear();
  code = MPI_ERR_QUOTA;
  CHECK_EQ(MPI_Comm_dup(comm, &copy), MPI_ERR_QUOTA);
  CHECK(copy == MPI_COMM_NULL && deleted == "same;");
  CHECK_EQ(MPI_Comm_delete_attr(comm, keys[1]), MPI_ERR_QUOTA);
  code = MPI_SUCCESS;
  CHECK_OK(MPI_Comm_free(&comm));
  CHECK(deleted == "same;tail;never;tail;same;");

  CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, nullptr), MPI_ERR_KEYVAL);
  CHECK_CLASS(MPI_Type_set_attr(MPI_INT, keys[1], nullptr), MPI_ERR_KEYVAL);
  Set(MPI_COMM_WORLD, keys[2], "world");
  Set(MPI_COMM_SELF, keys[2], "self");
  deleted.clear();
}

struct Thrown {
  MPI_Comm comm;
  int code;
};

void Throw(MPI_Comm* comm, int* code, ...) { throw Thrown{*comm, *code}; }

template <typename Call>
void CheckThrows(MPI_Comm comm, int code, Call call) {
  try {
    call();
  } catch (const Thrown& thrown) {
    CHECK(thrown.comm == comm && thrown.code == code);
    return;
  }
  FAIL("the handler did not run");
}

void HandlersAreInheritedAndMayThrow() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(Throw, &handler);
  const MPI_Errhandler original = handler;
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_SELF, 0, 0, &comm);
  MPI_Comm_get_errhandler(comm, &handler);
  CHECK_EQ(handler, original);
  CHECK_OK(MPI_Errhandler_free(&handler));
  CheckThrows(comm, MPI_ERR_ARG, [&] { MPI_Comm_rank(comm, nullptr); });
  CheckThrows(comm, MPI_ERR_OTHER, [&] { MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER); });
  CheckThrows(MPI_COMM_SELF, MPI_ERR_INFO, [&] { MPI_Info_set(MPI_INFO_NULL, "a", "b"); });
  CHECK(StringOf(MPI_ERR_INFO).ends_with("info is MPI_INFO_NULL"));
  MPI_Comm_free(&comm);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

void ProgramsAddAndRemoveErrorCodes() {
  int error_class = 0;
  int code = 0;
  MPI_Add_error_class(&error_class);
  CHECK(error_class > MPI_ERR_LASTCODE);
  CHECK_EQ(Predefined(MPI_LASTUSEDCODE), error_class);
  MPI_Add_error_code(error_class, &code);
  CHECK_EQ(ErrorClass(code), error_class);
  CHECK(StringOf(code).empty());
  MPI_Add_error_string(code, "mine");
  CHECK(StringOf(code) == "mine");
  CHECK_CLASS(MPI_Add_error_string(MPI_ERR_TAG, "mine"), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Remove_error_class(error_class), MPI_ERR_OTHER);
  CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_OTHER);
  CHECK_OK(MPI_Remove_error_string(code));
  CHECK_OK(MPI_Remove_error_code(code));
  CHECK_OK(MPI_Remove_error_class(error_class));
  CHECK_CLASS(MPI_Error_class(code, &code), MPI_ERR_ARG);
  CHECK_EQ(Predefined(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
}

void StaleAndStrayHandlesNameNothing() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  MPI_Comm stale = MPI_Comm_f2c(MPI_Comm_c2f(comm));
  CHECK_EQ(SizeOf(MPI_Comm_fromint(MPI_Comm_toint(stale))), 1);
  MPI_Comm_free(&comm);
  MPI_Comm_dup(MPI_COMM_SELF, &comm);  // Takes the same slot.
  int number = 0;
  CHECK_CLASS(MPI_Comm_size(stale, &number), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Comm_free(&stale), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Group_size(comm, &number), MPI_ERR_GROUP);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &group);
  MPI_Group stale_group = group;
  MPI_Group_free(&group);
  CHECK_CLASS(MPI_Group_free(&stale_group), MPI_ERR_GROUP);
  CHECK_EQ(SizeOf(comm), 1);
  MPI_Comm_free(&comm);

  uint64_t seed = 1;
  for (int round = 0; round < 500; ++round) {
    // Many have a small index, and so lead to a slot.
    int stray = static_cast<int>(RandomBelow(&seed, UINT32_MAX) & (round % 2 ? ~0U : 0xffc0000f));
    stray = round < 2 ? -round : stray;
    CHECK_CLASS(MPI_Comm_size(stray, &number), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Group_size(stray, &number), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Type_size(stray, &number), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Op_commutative(stray, &number), MPI_ERR_OP);
    CHECK_CLASS(MPI_Info_get_nkeys(stray, &number), MPI_ERR_INFO);
    CHECK_CLASS(MPI_Wait(&stray, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Errhandler_free(&stray), MPI_ERR_ERRHANDLER);
    CHECK_CLASS(MPI_Session_finalize(&stray), MPI_ERR_SESSION);
  }
}

void AllocatedMemoryIsAlignedAndCarriesMessages() {
  constexpr int kBytes = 1 << 20;
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  char* memory = nullptr;
  CHECK_OK(MPI_Alloc_mem(kBytes, info, &memory));
  MPI_Info_free(&info);
  CHECK_EQ(reinterpret_cast<uintptr_t>(memory) % 65536, 0);
  const int rank = RankIn(MPI_COMM_WORLD);
  std::memset(memory, rank + 1, kBytes);
  MPI_Bcast(memory, kBytes, MPI_BYTE, 1, MPI_COMM_WORLD);
  CHECK(std::string(memory, kBytes) == std::string(kBytes, 2));
  CHECK_OK(MPI_Free_mem(memory));
  CHECK_CLASS(MPI_Free_mem(memory), MPI_ERR_BASE);
  CHECK_CLASS(MPI_Alloc_mem(INT64_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  CheckPhase(0, 0);
  AnyThreadMayUseInfoAtAnyTime();
  int provided = -1;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  CHECK_EQ(provided, MPI_THREAD_FUNNELED);
  CheckPhase(1, 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Init(nullptr, nullptr), MPI_ERR_OTHER);
  TheEnvironmentIsDescribed(argv[0]);
  AttributesFollowTheirCallbacks();
  HandlersAreInheritedAndMayThrow();
  ProgramsAddAndRemoveErrorCodes();
  StaleAndStrayHandlesNameNothing();
  AllocatedMemoryIsAlignedAndCarriesMessages();
  CHECK_OK(MPI_Finalize());
  CHECK(deleted == "self;world;");
  CheckPhase(1, 1);
  InfoKeepsKeysInOrder();
}
