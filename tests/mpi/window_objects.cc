// ranks: 4
// Shared and dynamic memory, and a window's attributes, name, hints, group and error handler.
#include <array>
#include <string>

#include "tests/mpi/windows.h"

namespace {

void SharedPartsLieEndToEnd() {
  MPI_Comm node = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  const int rank = RankIn(node);
  const int ranks = SizeOf(node);
  int* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  if (ranks != SizeOf(MPI_COMM_WORLD)) {
    CHECK_CLASS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win),
                MPI_ERR_RMA_SHARED);
  }
  CHECK_OK(MPI_Win_allocate_shared(rank * MPI_Aint{sizeof(int)}, sizeof(int), MPI_INFO_NULL, node,
                                   &own, &win));
  for (int i = 0; i < rank; ++i) own[i] = rank;
  CHECK_OK(MPI_Win_fence(0, win));
  int* all = nullptr;
  MPI_Aint size = 0;
  int unit = 0;
  CHECK_OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &all));
  CHECK(size == sizeof(int) && unit == sizeof(int));
  for (int owner = 1; owner < ranks; ++owner) {
    for (int i = 0; i < owner; ++i) CHECK_EQ(*all++, owner);
  }
  CHECK_OK(MPI_Win_free(&win));
  CHECK_OK(MPI_Comm_free(&node));
}

// Even where that rank's part is out of reach and a later one is not.
void ProcNullStandsForTheFirstRankWithMemory(int flavor) {
  const TestWindow window(flavor, 10 + RankIn(MPI_COMM_WORLD));
  void* base = nullptr;
  void* first_base = nullptr;
  MPI_Aint size = 0;
  MPI_Aint first_size = 0;
  int unit = 0;
  CHECK_OK(MPI_Win_shared_query(window.win, 0, &first_size, &unit, &first_base));
  CHECK_OK(MPI_Win_shared_query(window.win, MPI_PROC_NULL, &size, &unit, &base));
  CHECK(base == first_base && size == first_size);
  CHECK_EQ(size, base != nullptr ? 10 : 0);
}

void OneRankWithoutMemoryFailsAll() {
  void* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  const MPI_Aint size = RankIn(MPI_COMM_WORLD) == 1 ? MPI_Aint{1} << 60 : 8;
  CHECK_CLASS(MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
              MPI_ERR_NO_MEM);
}

void DetachedMemoryIsOutOfRange() {
  const TestWindow window(MPI_WIN_FLAVOR_DYNAMIC, 64);
  const int rank = RankIn(MPI_COMM_WORLD);
  CHECK_CLASS(MPI_Win_attach(window.win, window.base + 63, 8), MPI_ERR_RMA_ATTACH);
  CHECK_CLASS(MPI_Win_detach(window.win, window.base + 1), MPI_ERR_RMA_RANGE);
  CHECK_OK(MPI_Win_detach(window.win, window.base));
  CHECK_OK(MPI_Win_lock_all(0, window.win));
  CHECK_OK(MPI_Put(&rank, 1, MPI_INT, rank, window.At(rank, 0), 1, MPI_INT, window.win));
  CHECK_CLASS(MPI_Win_unlock_all(window.win), MPI_ERR_RMA_RANGE);
}

template <typename T>
T Attribute(MPI_Win win, int key) {
  T value{};
  int found = 0;
  CHECK_OK(MPI_Win_get_attr(win, key, &value, &found));
  CHECK(found);
  return value;
}

int deletions = 0;
int last_error = MPI_SUCCESS;

void PropertiesAreKept(int flavor) {
  const TestWindow window(flavor, 40);
  const MPI_Win win = window.win;
  const bool dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
  CHECK(Attribute<void*>(win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window.base));
  CHECK_EQ(*Attribute<MPI_Aint*>(win, MPI_WIN_SIZE), dynamic ? 0 : 40);
  CHECK_EQ(*Attribute<int*>(win, MPI_WIN_DISP_UNIT), 1);
  CHECK_EQ(*Attribute<int*>(win, MPI_WIN_CREATE_FLAVOR), flavor);
  CHECK_EQ(*Attribute<int*>(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  CHECK_EQ(MPI_Win_f2c(MPI_Win_c2f(win)), win);
  CHECK_EQ(MPI_Win_fromint(MPI_Win_toint(win)), win);

  int key = MPI_KEYVAL_INVALID;
  const auto count_deletion = [](MPI_Win, int, void*, void*) { return ++deletions, MPI_SUCCESS; };
  CHECK_OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, nullptr));
  CHECK_OK(MPI_Win_set_attr(win, key, &deletions));
  CHECK(Attribute<int*>(win, key) == &deletions);
  CHECK_OK(MPI_Win_delete_attr(win, key));
  CHECK_OK(MPI_Win_set_attr(win, key, nullptr));
  CHECK_OK(MPI_Win_free_keyval(&key));

  std::array<char, MPI_MAX_OBJECT_NAME> text{};
  int length = 0;
  CHECK_OK(MPI_Win_set_name(win, "halo  "));
  CHECK_OK(MPI_Win_get_name(win, text.data(), &length));
  CHECK(std::string(text.data()) == "halo" && length == 4);

  MPI_Info info = MPI_INFO_NULL;
  CHECK_OK(MPI_Info_create(&info));
  CHECK_OK(MPI_Info_set(info, "accumulate_ordering", "none"));
  CHECK_OK(MPI_Win_set_info(win, info));
  CHECK_OK(MPI_Info_free(&info));
  CHECK_OK(MPI_Win_get_info(win, &info));
  CHECK_OK(MPI_Info_get(info, "accumulate_ordering", 20, text.data(), &length));
  CHECK(std::string(text.data()) == "none");
  CHECK_OK(MPI_Info_free(&info));

  MPI_Group group = MPI_GROUP_NULL;
  CHECK_OK(MPI_Win_get_group(win, &group));
  CHECK(MPI_Group_size(group, &length) == MPI_SUCCESS && length == SizeOf(MPI_COMM_WORLD));
  CHECK_OK(MPI_Group_free(&group));
}

void Remember(MPI_Win* /*win*/, int* code, ...) { last_error = *code; }

void ErrorsGoToTheWindowsHandler() {
  const TestWindow window(MPI_WIN_FLAVOR_CREATE, 8);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Errhandler current = MPI_ERRHANDLER_NULL;
  CHECK_OK(MPI_Win_create_errhandler(Remember, &handler));
  CHECK_OK(MPI_Win_set_errhandler(window.win, handler));
  CHECK(MPI_Win_get_errhandler(window.win, &current) == MPI_SUCCESS && current == handler);
  MPI_Win_lock(-5, 0, 0, window.win);
  CHECK_CLASS(last_error, MPI_ERR_LOCKTYPE);
  CHECK_OK(MPI_Win_call_errhandler(window.win, MPI_ERR_OTHER));
  CHECK_CLASS(last_error, MPI_ERR_OTHER);
  CHECK_OK(MPI_Errhandler_free(&handler));
  CHECK_OK(MPI_Errhandler_free(&current));
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  SharedPartsLieEndToEnd();
  ProcNullStandsForTheFirstRankWithMemory(MPI_WIN_FLAVOR_CREATE);
  ProcNullStandsForTheFirstRankWithMemory(MPI_WIN_FLAVOR_ALLOCATE);
  OneRankWithoutMemoryFailsAll();
  DetachedMemoryIsOutOfRange();
  for (const int flavor : kFlavors) PropertiesAreKept(flavor);
  CHECK_EQ(deletions, 2 * kFlavors.size());
  ErrorsGoToTheWindowsHandler();
  return MPI_Finalize();
}
