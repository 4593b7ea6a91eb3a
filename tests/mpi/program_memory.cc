// Windows and MPI_Alloc_mem blocks behave as fresh anonymous pages do.
// ranks: 1 3
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <functional>
#include <vector>

#include "tests/check.h"

namespace {

constexpr size_t kPage = 4096;
constexpr size_t kMib = 1 << 20;

MPI_Comm node;

enum Kind { kAllocMem, kWindow, kSharedWindow, kKinds };

// Making and freeing one are collective.
struct Block {
  Block(int kind, size_t size) : bytes(size) {
    const auto length = static_cast<MPI_Aint>(size);
    if (kind == kAllocMem) MPI_Alloc_mem(length, MPI_INFO_NULL, &data);
    if (kind == kWindow) MPI_Win_allocate(length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &data, &window);
    if (kind == kSharedWindow) {
      MPI_Win_allocate_shared(length, 1, MPI_INFO_NULL, node, &data, &window);
    }
  }
  void Free() { CHECK_OK(window != MPI_WIN_NULL ? MPI_Win_free(&window) : MPI_Free_mem(data)); }
  bool IsAll(char value) const {
    return std::all_of(data, data + bytes, [value](char each) { return each == value; });
  }

  char* data = nullptr;
  size_t bytes;
  MPI_Win window = MPI_WIN_NULL;
};

size_t ResidentBytes(char* start, size_t bytes) {
  std::vector<unsigned char> pages(bytes / kPage);
  CHECK_EQ(mincore(start - reinterpret_cast<uintptr_t>(start) % kPage, bytes, pages.data()), 0);
  return kPage * std::count(pages.begin(), pages.end(), 1);
}

void NewBlocksAreZeroAndApart() {
  uint64_t seed = 20;
  std::vector<std::pair<Block, char>> live;
  for (int step = 0; step < 600; ++step) {
    const auto kind = static_cast<int>(RandomBelow(&seed, 2 * kKinds));
    Block block(kind < kKinds ? kind : kAllocMem, RandomBelow(&seed, 2U << RandomBelow(&seed, 19)));
    CHECK(block.IsAll(0));
    const auto mark = static_cast<char>(1 + (step + RankIn(node)) % 100);
    std::fill_n(block.data, block.bytes, mark);
    live.emplace_back(block, mark);
    // Now and then most go, so that whole chunks do.
    for (size_t count = step % 200 == 199 ? live.size() : step % 2; count != 0; --count) {
      std::swap(live[RandomBelow(&seed, live.size())], live.back());
      CHECK(live.back().first.IsAll(live.back().second));
      live.back().first.Free();
      live.pop_back();
    }
  }
}

void MemoryIsTakenByTouchingAndGoneWhenFreed(int kind) {
  constexpr size_t kBytes = 256 * kMib;
  Block block(kind, kBytes);
  CHECK_EQ(ResidentBytes(block.data, kBytes), 0);
  std::memset(block.data, 1, 8 * kMib);
  const size_t resident = ResidentBytes(block.data, kBytes);
  CHECK(resident >= 8 * kMib && resident <= 12 * kMib);
  block.Free();
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(ResidentBytes(block.data, kBytes), 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

void ManySmallBlocksAreGoneWhenFreed() {
  std::vector<Block> blocks;
  blocks.reserve(2000);
  while (blocks.size() < 2000) {
    std::memset(blocks.emplace_back(kAllocMem, 4 * kPage).data, 1, 4 * kPage);
  }
  for (Block& block : blocks) block.Free();
  MPI_Barrier(MPI_COMM_WORLD);
  size_t resident = 0;
  for (const Block& block : blocks) resident += ResidentBytes(block.data, block.bytes);
  CHECK(resident <= 2 * kMib);
  MPI_Barrier(MPI_COMM_WORLD);
}

void ABufferThatIsPassedOftenStaysSparse() {
  constexpr size_t kBytes = 32 * kMib;
  auto* room = static_cast<char*>(
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (size_t at = 0; at < kBytes; at += kMib) room[at] = 1;
  const size_t before = ResidentBytes(room, kBytes);
  for (int round = 0; round < 20; ++round) {
    MPI_Sendrecv("x", 1, MPI_CHAR, 0, 0, room, kBytes, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
  }
  CHECK_EQ(ResidentBytes(room, kBytes), before);
  munmap(room, kBytes);
}

// The child runs after `meanwhile`. Returns its exit status.
int InChild(
    const std::function<void()>& child, const std::function<void()>& meanwhile = [] {}) {
  std::array<int, 2> go{};
  CHECK_EQ(pipe(go.data()), 0);
  const pid_t pid = fork();
  char byte = 0;
  if (pid == 0) {
    CHECK_EQ(read(go[0], &byte, 1), 1);
    child();
    exit(0);
  }
  meanwhile();
  CHECK_EQ(write(go[1], &byte, 1), 1);
  int status = 0;
  CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
  for (const int end : go) close(end);
  return WEXITSTATUS(status);
}

void AChildHasItsOwnCopy(int kind, size_t bytes) {
  Block block(kind, bytes);
  Block untouched(kind, 64 * kMib);
  std::fill_n(block.data, bytes, 1);
  const auto child = [&] {
    CHECK(block.IsAll(1));
    CHECK(ResidentBytes(untouched.data, untouched.bytes) < 8 * kMib);
    CHECK_EQ(untouched.data[kMib], 0);
    std::fill_n(block.data, bytes, 3);
    CHECK_EQ(InChild([&] { CHECK(block.IsAll(3)); }), 0);
    if (kind == kAllocMem) block.Free();
  };
  CHECK_EQ(InChild(child,
                   [&] {
                     std::fill_n(block.data, bytes, 2);
                     untouched.data[kMib] = 2;
                   }),
           0);
  CHECK(block.IsAll(2));
  block.Free();
  untouched.Free();
}

void AChildCannotWriteToAnotherRanksPart() {
  Block block(kSharedWindow, kMib);
  std::fill_n(block.data, kMib, 1);
  MPI_Win_fence(0, block.window);
  MPI_Aint size = 0;
  int unit = 0;
  char* first = nullptr;
  MPI_Win_shared_query(block.window, 0, &size, &unit, &first);
  const auto child = [&] {
    CHECK_EQ(first[kPage], 1);
    std::fill_n(first, size, 3);
  };
  CHECK_EQ(InChild(child), 0);
  MPI_Win_fence(0, block.window);
  CHECK(block.IsAll(1));
  block.Free();
}

void CheckNamesFork(int error) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  CHECK(error != MPI_SUCCESS);
  MPI_Error_string(error, text.data(), &length);
  CHECK(std::strstr(text.data(), "fork") != nullptr);
}

void AChildGetsRightAnswersOrErrorsThatNameFork() {
  const int rank = RankIn(MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int value = rank;
  MPI_Send(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  const auto child = [&] {
    CHECK_EQ(RankIn(MPI_COMM_WORLD), rank);
    Block block(kAllocMem, 100);
    CHECK(block.IsAll(0));
    std::fill_n(block.data, block.bytes, 3);
    CheckNamesFork(MPI_Recv(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CheckNamesFork(MPI_Send(&value, 1, MPI_INT, rank, 1, MPI_COMM_WORLD));
    CheckNamesFork(MPI_Barrier(MPI_COMM_WORLD));
    CheckNamesFork(MPI_Init(nullptr, nullptr));
    CHECK_OK(MPI_Finalize());
  };
  CHECK_EQ(InChild(child), 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);

  // A fatal error ends only the child.
  const auto fails = [] {
    CHECK(std::freopen("/dev/null", "w", stderr) != nullptr);
    MPI_Barrier(MPI_COMM_WORLD);
  };
  CHECK_EQ(InChild(fails), MPI_ERR_OTHER);
  MPI_Status status;
  MPI_Recv(&value, 1, MPI_INT, rank, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  CHECK(value == rank && status.MPI_TAG == 0);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  for (int kind = 0; kind < kKinds; ++kind) MemoryIsTakenByTouchingAndGoneWhenFreed(kind);
  ManySmallBlocksAreGoneWhenFreed();
  NewBlocksAreZeroAndApart();
  ABufferThatIsPassedOftenStaysSparse();
  for (int kind = 0; kind < kKinds; ++kind) {
    for (const size_t bytes : {size_t{100}, kMib + 5}) AChildHasItsOwnCopy(kind, bytes);
  }
  AChildCannotWriteToAnotherRanksPart();
  AChildGetsRightAnswersOrErrorsThatNameFork();
  MPI_Comm_free(&node);
  MPI_Finalize();
  return 0;
}
