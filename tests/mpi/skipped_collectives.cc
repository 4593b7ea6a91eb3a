// Blocking collectives match as in MPICH and Open MPI: by their kind, and by the order of messages
// between two ranks. So a rank may skip a call in which it has nothing to send or receive.
// ranks: 2 3 7
#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/check.h"

namespace {

int rank;
int size;
uint64_t seed = 20;  // All ranks draw the same numbers.

// Mostly none, and sometimes too many to be buffered.
int DrawCount() {
  const uint32_t kind = RandomBelow(&seed, 8);
  return kind < 5 ? 0 : 1 + static_cast<int>(RandomBelow(&seed, kind == 7 ? 40000 : 10));
}

int ValueOf(int step, int from, int to) { return (step * size + from) * size + to; }

// This rank's blocks for all others, or from them.
struct Blocks {
  explicit Blocks(std::vector<int> lengths) : counts(std::move(lengths)), starts(counts.size()) {
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    data.assign(starts.back() + counts.back(), -1);
  }
  int* of(int peer) { return data.data() + starts[peer]; }

  std::vector<int> counts;
  std::vector<int> starts;
  std::vector<int> data;
};

enum Shape { kGather, kScatter, kExchange, kShapes };

void ExchangeSparsely(int step, MPI_Comm comm) {
  const auto shape = static_cast<Shape>(RandomBelow(&seed, kShapes));
  const auto root = static_cast<int>(RandomBelow(&seed, 2));
  std::vector<int> to_each(size);
  std::vector<int> from_each(size);
  for (int from = 0; from < size; ++from) {
    for (int to = 0; to < size; ++to) {
      const bool may_send = shape == kGather    ? to == root
                            : shape == kScatter ? from == root
                                                : RandomBelow(&seed, size) == 0;
      const int count = may_send ? DrawCount() : 0;
      if (from == rank) to_each[to] = count;
      if (to == rank) from_each[from] = count;
    }
  }
  Blocks sent(to_each);
  Blocks got(from_each);
  // Some of the ranks that could skip the call make it all the same.
  if (sent.data.empty() && got.data.empty() && (step + rank) % 3 != 0) return;

  for (int to = 0; to < size; ++to) std::fill_n(sent.of(to), to_each[to], ValueOf(step, rank, to));
  if (shape == kGather) {
    MPI_Gatherv(sent.of(root), to_each[root], MPI_INT, got.data.data(), got.counts.data(),
                got.starts.data(), MPI_INT, root, comm);
  } else if (shape == kScatter) {
    MPI_Scatterv(sent.data.data(), sent.counts.data(), sent.starts.data(), MPI_INT, got.of(root),
                 from_each[root], MPI_INT, root, comm);
  } else {
    MPI_Alltoallv(sent.data.data(), sent.counts.data(), sent.starts.data(), MPI_INT,
                  got.data.data(), got.counts.data(), got.starts.data(), MPI_INT, comm);
  }
  for (int from = 0; from < size; ++from) {
    for (int i = 0; i < from_each[from]; ++i) CHECK_EQ(got.of(from)[i], ValueOf(step, from, rank));
  }
}

// What follows a skipped call is still in step.
void CheckInStep(int step, MPI_Comm comm) {
  int value = rank == 0 ? step : -1;
  MPI_Bcast(&value, 1, MPI_INT, 0, comm);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(value, step * size);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void CallsWithVaryingCountsMayBeSkipped() {
  for (int step = 0; step < 400; ++step) {
    ExchangeSparsely(step, MPI_COMM_WORLD);
    if (RandomBelow(&seed, 16) == 0) CheckInStep(step, MPI_COMM_WORLD);
  }
}

void CallsWithoutElementsMayBeSkipped() {
  int unused = 0;
  if (rank == 0) MPI_Bcast(&unused, 0, MPI_INT, 0, MPI_COMM_WORLD);
  CheckInStep(1, MPI_COMM_WORLD);
  if (rank == 1) MPI_Allreduce(MPI_IN_PLACE, &unused, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CheckInStep(2, MPI_COMM_WORLD);
}

void RanksWithoutNeighboursMaySkip() {
  const int degree = rank < 2 ? 1 : 0;
  const int other = 1 - rank;
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, degree, &other, MPI_UNWEIGHTED, degree, &other,
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  if (degree != 0) {
    int got = -1;
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, graph);
    CHECK_EQ(got, other);
  }
  CheckInStep(3, graph);
  MPI_Comm_free(&graph);
}

// The root's broadcast waits for the others while a split, and the setting up of the shortcut for
// barriers, exchange data of their own.
void TheLibraryTakesNoneOfTheProgramsMessages() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  int64_t early = rank == 0 ? 0x5555555555555555 : 0;
  if (rank == 0) MPI_Bcast(&early, 1, MPI_INT64_T, 0, comm);
  for (int round = 0; round < 20; ++round) MPI_Barrier(comm);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(comm, rank % 2, 0, &part);
  CHECK_EQ(SizeOf(part), (size + 1 - rank % 2) / 2);
  if (rank != 0) MPI_Bcast(&early, 1, MPI_INT64_T, 0, comm);
  CHECK_EQ(early, 0x5555555555555555);
  MPI_Comm_free(&part);
  MPI_Comm_free(&comm);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  CallsWithoutElementsMayBeSkipped();
  CallsWithVaryingCountsMayBeSkipped();
  RanksWithoutNeighboursMaySkip();
  TheLibraryTakesNoneOfTheProgramsMessages();
  MPI_Finalize();
  return 0;
}
