// Every collective at 1 to 9 ranks in shuffled order, and on intercommunicators. An argument
// changes the seed.
// ranks: 9
#include "tests/mpi/collective_checks.h"

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  MakeShapes();
  MakeOperations();
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  uint64_t seed = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 1;

  // The ranks in their own order, with room for vectors that go in slabs.
  TryAll(MPI_COMM_WORLD, seed << 32, 5, 300'000);

  // Two groups, whose ranks are in order or interleave the nodes.
  for (int cut = 0; cut < size; ++cut) {
    std::vector<int> order(size);
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < size && cut % 3 != 1; ++i)
      std::swap(order[i], order[RandomBelow(&seed, i + 1)]);
    const auto place =
        static_cast<int>(std::find(order.begin(), order.end(), rank) - order.begin());
    MPI_Comm group = MPI_COMM_NULL;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, place < cut, place, &group));
    TryAll(group, seed, 3, cut % 2 == 0 ? 30'000 : 3000);
    if (cut != 0 && 2 * cut <= size) {
      MPI_Comm inter = MPI_COMM_NULL;
      CHECK_OK(
          MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, order[place < cut ? cut : 0], 0, &inter));
      TryAll(inter, seed + 1000, 3, cut == 4 ? 30'000 : 3000);
      CHECK_OK(MPI_Comm_free(&inter));
    }
    CHECK_OK(MPI_Comm_free(&group));
  }
  CHECK_OK(MPI_Finalize());
}
