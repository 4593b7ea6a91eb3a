// The calls that hold their ranks until all have entered them, as MPICH's and Open MPI's do.
// ranks: 2 5
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "tests/check.h"

namespace {

int rank;
int size;
MPI_Comm world;

// Each rank is late in turn. All read one clock, because the nodes are virtual.
void CheckHolds(const char* name, const std::function<void()>& call) {
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  for (int late = 0; late < size; ++late) {
    if (rank == late) usleep(3000);
    int64_t last_came = now();
    call();
    const int64_t left = now();
    MPI_Allreduce(MPI_IN_PLACE, &last_came, 1, MPI_INT64_T, MPI_MAX, world);
    if (left < last_came) FAIL("%s has returned before rank %d entered it", name, late);
  }
}

void CheckConstructor(const char* name, const std::function<void(MPI_Comm*)>& make) {
  CheckHolds(name, [&] {
    MPI_Comm made = MPI_COMM_NULL;
    make(&made);
    if (made != MPI_COMM_NULL) MPI_Comm_free(&made);
  });
}

// The arguments are those of the call but for the last, the new communicator.
#define CHECK_CONSTRUCTOR(function, ...) \
  CheckConstructor(#function, [&](MPI_Comm* made) { function(__VA_ARGS__, made); })

void CheckDuplicates(MPI_Comm comm) {
  CHECK_CONSTRUCTOR(MPI_Comm_dup, comm);
  CHECK_CONSTRUCTOR(MPI_Comm_dup_with_info, comm, MPI_INFO_NULL);
  CHECK_CONSTRUCTOR(MPI_Comm_split, comm, rank % 2 == 0 ? 0 : MPI_UNDEFINED, 0);
  CheckConstructor("MPI_Comm_idup", [&](MPI_Comm* made) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(comm, made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
}

void ConstructorsFromGroupsHold() {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(world, &all);
  CHECK_CONSTRUCTOR(MPI_Comm_create, world, all);
  CHECK_CONSTRUCTOR(MPI_Comm_create, world, MPI_GROUP_EMPTY);
  CHECK_CONSTRUCTOR(MPI_Comm_create_group, world, all, 7);
  CHECK_CONSTRUCTOR(MPI_Comm_create_from_group, all, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
  CHECK_CONSTRUCTOR(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  MPI_Group_free(&all);
}

void ConstructorsOfIntercommunicatorsHold() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(world, rank % 2, 0, &half);
  CHECK_CONSTRUCTOR(MPI_Intercomm_create, half, 0, world, 1 - rank % 2, 3);
  MPI_Intercomm_create(half, 0, world, 1 - rank % 2, 3, &inter);
  CHECK_CONSTRUCTOR(MPI_Intercomm_merge, inter, rank % 2);
  CheckDuplicates(inter);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

void ConstructorsOfTopologiesHold() {
  const int zero = 0;
  const int one = 1;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(world, 1, &size, &zero, 0, &line);
  CHECK_CONSTRUCTOR(MPI_Cart_create, world, 1, &one, &zero, 0);
  CHECK_CONSTRUCTOR(MPI_Cart_sub, line, &one);
  CHECK_CONSTRUCTOR(MPI_Graph_create, world, 1, &zero, &zero, 0);
  CHECK_CONSTRUCTOR(MPI_Dist_graph_create, world, 0, &zero, &zero, &zero, MPI_UNWEIGHTED,
                    MPI_INFO_NULL, 0);
  CHECK_CONSTRUCTOR(MPI_Dist_graph_create_adjacent, world, 0, &zero, MPI_UNWEIGHTED, 0, &zero,
                    MPI_UNWEIGHTED, MPI_INFO_NULL, 0);
  MPI_Comm_free(&line);
}

void NeighboursWithoutDataHoldEachOther() {
  std::vector<int> everyone(size);
  for (int other = 0; other < size; ++other) everyone[other] = other;
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(world, size, everyone.data(), MPI_UNWEIGHTED, size,
                                 everyone.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  const std::vector<int> none(size);
  CheckHolds("MPI_Neighbor_alltoallv", [&] {
    MPI_Neighbor_alltoallv(nullptr, none.data(), none.data(), MPI_INT, nullptr, none.data(),
                           none.data(), MPI_INT, graph);
  });
  CheckHolds("MPI_Neighbor_allgatherv", [&] {
    MPI_Neighbor_allgatherv(nullptr, 0, MPI_INT, nullptr, none.data(), none.data(), MPI_INT, graph);
  });
  MPI_Comm_free(&graph);
}

void CallsOnWindowsHold() {
  std::vector<MPI_Win> windows;
  void* base = nullptr;
  CheckHolds("MPI_Win_allocate",
             [&] { MPI_Win_allocate(8, 1, MPI_INFO_NULL, world, &base, &windows.emplace_back()); });
  CheckHolds("MPI_Win_fence", [&] { MPI_Win_fence(MPI_MODE_NOPRECEDE, windows[0]); });
  CheckHolds("MPI_Win_free", [&] {
    MPI_Win_free(&windows.back());
    windows.pop_back();
  });
}

// The last rank replaces the file, and writes a header that the others are to append to.
void OpeningTouchesNothingBeforeAllHaveCome() {
  if (rank == size - 1) {
    usleep(20000);
    CHECK(access("data", F_OK) != 0);
    FILE* header = std::fopen("data", "wx");
    CHECK(header != nullptr && std::fputs("header", header) >= 0 && std::fclose(header) == 0);
  }
  MPI_File file = MPI_FILE_NULL;
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE;
  CHECK_OK(MPI_File_open(world, "data", mode, MPI_INFO_NULL, &file));
  CHECK_OK(MPI_File_write_ordered(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CheckHolds("MPI_File_sync", [&] { CHECK_OK(MPI_File_sync(file)); });
  const std::string expected = "header" + std::string(size, 'x');
  std::string found(expected.size(), '-');
  CheckHolds("MPI_File_read_at_all", [&] {
    CHECK_OK(MPI_File_read_at_all(file, 0, found.data(), static_cast<int>(found.size()), MPI_CHAR,
                                  MPI_STATUS_IGNORE));
  });
  CHECK(found == expected);
  CheckHolds("MPI_File_set_view", [&] {
    CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  });
  CHECK_OK(MPI_File_close(&file));
}

int CountCopy(MPI_Comm /*comm*/, int /*key*/, void* count, void* /*in*/, void* /*out*/, int* flag) {
  // The last rank makes the file before it enters the call.
  CHECK_EQ(access("entered", F_OK), 0);
  ++*static_cast<int*>(count);
  *flag = 0;
  return MPI_SUCCESS;
}

void DuplicatingCopiesNoAttributeBeforeAllHaveCome() {
  int copies = 0;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(CountCopy, MPI_COMM_NULL_DELETE_FN, &key, &copies);
  MPI_Comm_set_attr(world, key, nullptr);
  if (rank == size - 1) {
    usleep(20000);
    CHECK_EQ(std::fclose(std::fopen("entered", "w")), 0);
  }
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(world, &copy);
  CHECK_EQ(copies, 1);
  MPI_Comm_free(&copy);
  MPI_Comm_delete_attr(world, key);
  MPI_Comm_free_keyval(&key);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  world = MPI_COMM_WORLD;
  rank = RankIn(world);
  size = SizeOf(world);
  OpeningTouchesNothingBeforeAllHaveCome();
  DuplicatingCopiesNoAttributeBeforeAllHaveCome();
  CheckDuplicates(world);
  ConstructorsFromGroupsHold();
  ConstructorsOfIntercommunicatorsHold();
  ConstructorsOfTopologiesHold();
  NeighboursWithoutDataHoldEachOther();
  CallsOnWindowsHold();
  MPI_Finalize();
  return 0;
}
