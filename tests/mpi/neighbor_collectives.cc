// The neighbourhood collectives in every form: on grids with open ends and with periodic dimensions
// of size 1 and 2, and on graphs with loops, repeated edges and ranks without neighbours.
// ranks: 6
#include "tests/mpi/collective_cases.h"

namespace {

// An edge has the same number at both of its ends.
struct Edge {
  int rank;
  int number;
};

struct Neighborhood {
  MPI_Comm comm = MPI_COMM_NULL;
  std::vector<Edge> in;
  std::vector<Edge> out;
};

// Blocks for MPI_PROC_NULL stay as they were.
Side Arriving(Case& test, const Neighborhood& graph, bool per_edge, bool regular) {
  std::vector<Values> blocks;
  for (const Edge& edge : graph.in) {
    blocks.push_back(test.Data(std::abs(edge.rank), per_edge ? edge.number : 0, regular));
    if (edge.rank == MPI_PROC_NULL) std::fill(blocks.back().begin(), blocks.back().end(), 0);
  }
  return Side(test.MakeResult(test.AnyShape(), blocks, regular));
}

void Allgather(Case& test, const Neighborhood& graph, bool regular) {
  const Side own(test.Make(test.AnyShape(), {test.Data(RankIn(graph.comm), 0, regular)}));
  const Side to = Arriving(test, graph, false, regular);
  if (regular) {
    RUN(test, Neighbor_allgather, Ineighbor_allgather, own.data, own.count, own.type, to.data,
        to.count, to.type, graph.comm);
  } else {
    RUN(test, Neighbor_allgatherv, Ineighbor_allgatherv, own.data, own.count, own.type, to.data,
        to.counts, to.displacements, to.type, graph.comm);
  }
}

// `letter` ends the function's name.
void Alltoall(Case& test, const Neighborhood& graph, char letter) {
  const bool regular = letter == 'l';
  std::vector<Values> blocks;
  blocks.reserve(graph.out.size());
  for (const Edge& edge : graph.out)
    blocks.push_back(test.Data(RankIn(graph.comm), edge.number, regular));
  const Side from(test.Make(test.AnyShape(), blocks, regular));
  const Side to = Arriving(test, graph, true, regular);
  if (regular) {
    RUN(test, Neighbor_alltoall, Ineighbor_alltoall, from.data, from.count, from.type, to.data,
        to.count, to.type, graph.comm);
  } else if (letter == 'v') {
    RUN(test, Neighbor_alltoallv, Ineighbor_alltoallv, from.data, from.counts, from.displacements,
        from.type, to.data, to.counts, to.displacements, to.type, graph.comm);
  } else {
    RUN(test, Neighbor_alltoallw, Ineighbor_alltoallw, from.data, from.counts,
        from.byte_displacements, from.types, to.data, to.counts, to.byte_displacements, to.types,
        graph.comm);
  }
}

void TryAll(Neighborhood graph, uint64_t seed) {
  constexpr int kMostItems = 10'000;
  for (int round = 0; round < 4; ++round) {
    for (const bool regular : {true, false}) {
      Case test(++seed, kMostItems, round == 0);
      Allgather(test, graph, regular);
    }
    for (const char letter : {'l', 'v', 'w'}) {
      Case test(++seed, kMostItems, round == 0);
      Alltoall(test, graph, letter);
    }
  }
  CHECK_OK(MPI_Comm_free(&graph.comm));
}

Neighborhood Grid(const std::vector<int>& dims, const std::vector<int>& periods) {
  Neighborhood grid;
  const auto count = static_cast<int>(dims.size());
  CHECK_OK(MPI_Cart_create(MPI_COMM_WORLD, count, dims.data(), periods.data(), 0, &grid.comm));
  for (int dim = 0; dim < count; ++dim) {
    int below = 0;
    int above = 0;
    CHECK_OK(MPI_Cart_shift(grid.comm, dim, 1, &below, &above));
    grid.out.insert(grid.out.end(), {{below, 2 * dim}, {above, 2 * dim + 1}});
    grid.in.insert(grid.in.end(), {{below, 2 * dim + 1}, {above, 2 * dim}});
  }
  return grid;
}

// The last rank has no edges.
Neighborhood RandomGraph(uint64_t seed) {
  const int rank = RankIn(MPI_COMM_WORLD);
  const int size = SizeOf(MPI_COMM_WORLD);
  Neighborhood graph;
  std::vector<int> sources;
  std::vector<int> destinations;
  for (int number = 0; number < 5 * size; ++number) {
    const auto from = static_cast<int>(RandomBelow(&seed, size - 1));
    const auto to = static_cast<int>(RandomBelow(&seed, size - 1));
    if (to == rank) graph.in.push_back({sources.emplace_back(from), number});
    if (from == rank) graph.out.push_back({destinations.emplace_back(to), number});
  }
  CHECK_OK(MPI_Dist_graph_create_adjacent(
      MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(), MPI_UNWEIGHTED,
      static_cast<int>(destinations.size()), destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
      &graph.comm));
  return graph;
}

// Each rank has two edges to the one opposite.
Neighborhood DoubledPairs() {
  const int size = SizeOf(MPI_COMM_WORLD);
  std::vector<int> index;
  std::vector<int> edges;
  for (int rank = 0; rank < size; ++rank) {
    edges.insert(edges.end(), 2, size - 1 - rank);
    index.push_back(2 * rank + 2);
  }
  const int opposite = size - 1 - RankIn(MPI_COMM_WORLD);
  Neighborhood graph{.in = {{opposite, 0}, {opposite, 1}}, .out = {{opposite, 0}, {opposite, 1}}};
  CHECK_OK(MPI_Graph_create(MPI_COMM_WORLD, size, index.data(), edges.data(), 0, &graph.comm));
  return graph;
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  MakeShapes();
  TryAll(Grid({3, 2, 1}, {1, 1, 1}), 100);
  TryAll(Grid({1, 2, 3}, {0, 0, 0}), 200);
  TryAll(Grid({1, 1, 6}, {1, 1, 0}), 300);
  TryAll(RandomGraph(1), 400);
  TryAll(RandomGraph(2), 500);
  TryAll(DoubledPairs(), 600);
  CHECK_OK(MPI_Finalize());
}
