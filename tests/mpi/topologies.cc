// Grids, graphs and distributed graphs.
// ranks: 7

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/check.h"

namespace {

using Ints = std::vector<int>;

int rank;

int KindOf(MPI_Comm comm) {
  int kind = -1;
  MPI_Topo_test(comm, &kind);
  return kind;
}

Ints Dims(int nodes, Ints dims) {
  CHECK_OK(MPI_Dims_create(nodes, static_cast<int>(dims.size()), dims.data()));
  return dims;
}

void DimsAreAsEvenAsTheyCanBe() {
  for (int nodes = 1; nodes <= 500; ++nodes) {
    int least_spread = nodes;
    for (int a = 1; a * a * a <= nodes; ++a) {
      for (int b = a; a * b * b <= nodes; ++b) {
        if (nodes % (a * b) == 0) least_spread = std::min(least_spread, nodes / (a * b) - a);
      }
    }
    const Ints dims = Dims(nodes, {0, 0, 0});
    CHECK_EQ(dims[0] * dims[1] * dims[2], nodes);
    CHECK(std::is_sorted(dims.rbegin(), dims.rend()));
    CHECK_EQ(dims[0] - dims[2], least_spread);
  }
  CHECK(Dims(72, {0, 3, 0}) == Ints({6, 3, 4}));
  CHECK(Dims(5040, {0, 0, 0}) == Ints({21, 16, 15}));  // 20, 18, 14 is as narrow.
  CHECK(Dims(98784, Ints(5)) == Ints({14, 14, 9, 8, 7}));
  CHECK(Dims(INT32_MAX, {0, 0}) == Ints({INT32_MAX, 1}));
  CHECK(Dims(1 << 30, Ints(15)) == Ints(15, 4));
  CHECK_EQ(Dims(2095133040, Ints(20))[0], 19);  // No int has more divisors.
  Ints dims = {2, 0};
  CHECK_CLASS(MPI_Dims_create(7, 2, dims.data()), MPI_ERR_DIMS);
}

void GridsNumberTheirRanksByRow() {
  const Ints dims = {2, 3};
  const Ints periods = {0, 1};
  MPI_Comm made = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 2, Ints{3, 3}.data(), periods.data(), 0, &made),
              MPI_ERR_ARG);
  CHECK_OK(MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), periods.data(), 1, &made));
  int mapped = -1;
  MPI_Cart_map(MPI_COMM_WORLD, 2, dims.data(), periods.data(), &mapped);
  CHECK_EQ(mapped, rank < 6 ? rank : MPI_UNDEFINED);
  CHECK_EQ(made == MPI_COMM_NULL, rank == 6);
  if (rank == 6) return;
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Comm_dup(made, &grid);
  MPI_Comm_free(&made);
  CHECK_EQ(KindOf(grid), MPI_CART);

  const int row = rank / 3;
  const int column = rank % 3;
  Ints got(6, -1);
  MPI_Cart_get(grid, 2, &got[0], &got[2], &got[4]);
  CHECK(got == Ints({2, 3, 0, 1, row, column}));
  MPI_Cart_coords(grid, 5, 2, &got[0]);
  MPI_Cart_rank(grid, Ints{1, -2}.data(), &got[2]);
  MPI_Cartdim_get(grid, &got[3]);
  MPI_Cart_shift(grid, 1, 4, &got[4], &got[5]);
  CHECK(got == Ints({1, 2, 4, 2, row * 3 + (column + 2) % 3, row * 3 + (column + 1) % 3}));
  MPI_Cart_shift(grid, 0, 1, &got[0], &got[1]);
  CHECK_EQ(got[0], row == 0 ? MPI_PROC_NULL : column);
  CHECK_EQ(got[1], row == 0 ? 3 + column : MPI_PROC_NULL);
  CHECK_CLASS(MPI_Cart_rank(grid, Ints{2, 0}.data(), &got[0]), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cart_shift(grid, 2, 1, &got[0], &got[1]), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cart_coords(grid, 0, 1, &got[0]), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Graphdims_get(grid, &got[0], &got[1]), MPI_ERR_TOPOLOGY);

  const auto members_of_part = [&](const Ints& remain) {
    MPI_Comm part = MPI_COMM_NULL;
    CHECK_OK(MPI_Cart_sub(grid, remain.data(), &part));
    MPI_Cartdim_get(part, &got[0]);
    CHECK_EQ(got[0], remain[0] + remain[1]);
    Ints members(SizeOf(part));
    MPI_Allgather(&rank, 1, MPI_INT, members.data(), 1, MPI_INT, part);
    MPI_Comm_free(&part);
    return members;
  };
  CHECK(members_of_part({1, 0}) == Ints({column, 3 + column}));
  CHECK(members_of_part({0, 1}) == Ints({row * 3, row * 3 + 1, row * 3 + 2}));
  CHECK(members_of_part({0, 0}) == Ints({rank}));
  MPI_Comm_free(&grid);
}

void GraphsKeepTheirEdges() {
  const Ints index = {2, 3, 3, 6};
  const Ints edges = {1, 3, 0, 0, 3, 3};
  MPI_Comm graph = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Graph_create(MPI_COMM_WORLD, 3, index.data(), edges.data(), 0, &graph),
              MPI_ERR_RANK);
  CHECK_OK(MPI_Graph_create(MPI_COMM_WORLD, 4, index.data(), edges.data(), 0, &graph));
  int mapped = -1;
  MPI_Graph_map(MPI_COMM_WORLD, 4, index.data(), edges.data(), &mapped);
  CHECK_EQ(mapped, rank < 4 ? rank : MPI_UNDEFINED);
  CHECK_EQ(graph == MPI_COMM_NULL, rank >= 4);
  if (rank >= 4) return;
  CHECK_EQ(KindOf(graph), MPI_GRAPH);
  Ints got(6, -1);
  MPI_Graphdims_get(graph, &got[0], &got[1]);
  MPI_Graph_neighbors_count(graph, 3, &got[2]);
  MPI_Graph_neighbors(graph, 3, 2, &got[3]);
  CHECK(got == Ints({4, 6, 3, 0, 3, -1}));
  Ints got_index(4);
  MPI_Graph_get(graph, 4, 6, got_index.data(), got.data());
  CHECK(got_index == index && got == edges);
  MPI_Comm_free(&graph);
}

// Neighbours with their weights, sorted.
using Ends = std::vector<std::pair<int, int>>;

std::pair<Ends, Ends> EndsOf(MPI_Comm graph, bool expect_weights) {
  CHECK_EQ(KindOf(graph), MPI_DIST_GRAPH);
  int in = -1;
  int out = -1;
  int weighted = -1;
  MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted);
  CHECK_EQ(weighted, expect_weights);
  Ints ranks(in + out + 1);
  Ints weights(in + out + 1);
  CHECK_OK(
      MPI_Dist_graph_neighbors(graph, in, &ranks[0], &weights[0], out, &ranks[in], &weights[in]));
  std::pair<Ends, Ends> ends;
  for (int i = 0; i < in + out; ++i)
    (i < in ? ends.first : ends.second).emplace_back(ranks[i], weights[i]);
  std::sort(ends.first.begin(), ends.first.end());
  std::sort(ends.second.begin(), ends.second.end());
  MPI_Comm_free(&graph);
  return ends;
}

void AnyRankMayNameAnyEdge() {
  uint64_t seed = 1;
  for (int round = 0; round < 20; ++round) {
    const bool weighted = round % 2 == 0;
    std::pair<Ends, Ends> expected;
    Ints sources;
    Ints destinations;
    Ints weights;
    for (int edge = 0; edge < 2 * round; ++edge) {
      const int from = static_cast<int>(RandomBelow(&seed, 7));
      const int to = static_cast<int>(RandomBelow(&seed, 7));
      if (to == rank) expected.first.emplace_back(from, weighted ? edge : 0);
      if (from == rank) expected.second.emplace_back(to, weighted ? edge : 0);
      if (static_cast<int>(RandomBelow(&seed, 7)) != rank) continue;
      sources.push_back(from);
      destinations.push_back(to);
      weights.push_back(edge);
    }
    std::sort(expected.first.begin(), expected.first.end());
    std::sort(expected.second.begin(), expected.second.end());
    const int* given = weights.empty() ? MPI_WEIGHTS_EMPTY : weights.data();
    MPI_Comm graph = MPI_COMM_NULL;
    CHECK_OK(MPI_Dist_graph_create(MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(),
                                   Ints(sources.size(), 1).data(), destinations.data(),
                                   weighted ? given : MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph));
    CHECK(EndsOf(graph, weighted) == expected);
  }
  const int before = (rank + 6) % 7;
  const int after = (rank + 1) % 7;
  MPI_Comm ring = MPI_COMM_NULL;
  CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &before, &before, 1, &after, &rank,
                                          MPI_INFO_NULL, 0, &ring));
  CHECK(EndsOf(ring, true) == std::pair(Ends{{before, before}}, Ends{{after, rank}}));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  rank = RankIn(MPI_COMM_WORLD);
  CHECK_EQ(KindOf(MPI_COMM_WORLD), MPI_UNDEFINED);
  DimsAreAsEvenAsTheyCanBe();
  GridsNumberTheirRanksByRow();
  GraphsKeepTheirEdges();
  AnyRankMayNameAnyEdge();
  return MPI_Finalize();
}
