// ranks: 2 5
// Data of odd lengths that travels in many pieces, on links that have carried enough to be widened.
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "tests/check.h"

namespace {

using Words = std::vector<uint32_t>;

constexpr int kRounds = 6;
constexpr uint32_t kMostWords = 600'000;

Words Multiples(uint32_t count, uint32_t factor) {
  Words words(count);
  for (uint32_t i = 0; i < count; ++i) words[i] = (i + 1) * factor;
  return words;
}

void PassSeriesRoundRing(uint64_t* seed, int rank, int size) {
  constexpr int kSeries = 5;
  const int before = (rank + size - 1) % size;
  std::array<Words, kSeries> sent;
  std::array<Words, kSeries> received;
  std::array<MPI_Request, kSeries> sends{};
  for (int at = 0; at < kSeries; ++at) {
    const uint32_t count = 1 + RandomBelow(seed, kMostWords);
    // Every other word of a buffer always takes the pipeline.
    const int stride = 1 + at % 2;
    sent[at] = Multiples(count * stride, rank + at + 1);
    received[at].resize(count);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    CHECK_OK(MPI_Type_vector(count, 1, stride, MPI_UINT32_T, &type));
    CHECK_OK(MPI_Type_commit(&type));
    CHECK_OK(MPI_Isend(sent[at].data(), 1, type, (rank + 1) % size, 0, MPI_COMM_WORLD, &sends[at]));
    CHECK_OK(MPI_Type_free(&type));
  }
  for (int at = 0; at < kSeries; ++at) {
    Words& words = received[at];
    CHECK_OK(MPI_Recv(words.data(), words.size(), MPI_UINT32_T, before, 0, MPI_COMM_WORLD,
                      MPI_STATUS_IGNORE));
    for (uint32_t i = 0; i < words.size(); ++i) {
      CHECK_EQ(words[i], (i * (1 + at % 2) + 1) * (before + at + 1));
    }
  }
  CHECK_OK(MPI_Waitall(kSeries, sends.data(), MPI_STATUSES_IGNORE));
}

void Scan(uint64_t* seed, int rank) {
  const uint32_t count = 1 + RandomBelow(seed, kMostWords);
  const Words own = Multiples(count, rank + 1);
  Words sums(count);
  CHECK_OK(MPI_Scan(own.data(), sums.data(), count, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD));
  CHECK(sums == Multiples(count, (rank + 1) * (rank + 2) / 2));

  sums = own;
  CHECK_OK(MPI_Exscan(MPI_IN_PLACE, sums.data(), count, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD));
  CHECK(rank == 0 || sums == Multiples(count, rank * (rank + 1) / 2));
}

// The blocks differ in length, so that some end pieces before others.
void ReduceScatter(uint64_t* seed, int rank, int size, bool in_place) {
  std::vector<int> counts(size);
  for (int& count : counts) count = static_cast<int>(RandomBelow(seed, kMostWords));
  const int before = std::reduce(counts.begin(), counts.begin() + rank);
  Words own = Multiples(std::reduce(counts.begin(), counts.end()), rank + 1);
  Words apart(counts[rank]);
  Words& sums = in_place ? own : apart;
  CHECK_OK(MPI_Reduce_scatter(in_place ? MPI_IN_PLACE : own.data(), sums.data(), counts.data(),
                              MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD));
  for (int i = 0; i < counts[rank]; ++i) {
    CHECK_EQ(sums[i], (before + i + 1) * (size * (size + 1) / 2));
  }
}

void Broadcast(uint64_t* seed, int rank, int root) {
  const Words expected = Multiples(1 + RandomBelow(seed, kMostWords >> RandomBelow(seed, 5)), 3);
  Words words = rank == root ? expected : Words(expected.size());
  CHECK_OK(MPI_Bcast(words.data(), words.size(), MPI_UINT32_T, root, MPI_COMM_WORLD));
  CHECK(words == expected);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  uint64_t seed = 1;
  for (int round = 0; round < kRounds; ++round) {
    PassSeriesRoundRing(&seed, rank, size);
    Scan(&seed, rank);
    ReduceScatter(&seed, rank, size, round % 2 == 0);
    Broadcast(&seed, rank, round % size);
  }
  return MPI_Finalize();
}
