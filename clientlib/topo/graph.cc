#include "clientlib/topo/graph.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/accessors.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/group_algebra.h"
#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

std::vector<int> CheckedRanks(const char* name, std::span<const int> ranks, int size) {
  for (const int rank : ranks) RequireRank(name, rank, size);
  return {ranks.begin(), ranks.end()};
}

std::vector<int> CheckedWeights(Weights weights) {
  if (!weights) return {};
  for (const int weight : *weights) {
    if (weight < 0) Fail(ErrorClass::kArg, "a weight is %d; it cannot be negative", weight);
  }
  return {weights->begin(), weights->end()};
}

int CheckedNodeCount(Comm& comm, std::span<const int> index, std::span<const int> edges) {
  const auto nodes = static_cast<int>(index.size());
  if (nodes > RequireIntra(comm).size()) {
    Fail(ErrorClass::kArg, "nnodes is %d, but comm has %d ranks", nodes, comm.size());
  }
  CheckedRanks("one of edges", edges, nodes);
  return nodes;
}

std::span<const int> NeighborsIn(const Topology& graph, int rank) {
  const int first = rank == 0 ? 0 : graph.index[rank - 1];
  return std::span(graph.edges).subspan(first, graph.index[rank] - first);
}

const Topology& TopologyOf(const Comm& comm, TopologyKind kind, const char* noun) {
  if (comm.topology() == nullptr || comm.topology()->kind != kind) {
    Fail(ErrorClass::kTopology, "comm has no %s topology", noun);
  }
  return *comm.topology();
}

RefPtr<Comm> MakeDistGraph(Comm& parent, RefPtr<Topology> graph, const Info* info) {
  RefPtr<Comm> comm = Subcomm(parent, &parent.group());
  comm->set_topology(std::move(graph));
  CommSetInfo(*comm, info);
  return comm;
}

// What one end of an edge needs to know.
struct EdgeEnd {
  int rank;
  int neighbor;
  int weight;
  int outgoing;
};

// Takes each end to its rank. Both ends of edges that join the same ranks arrive in the same order.
std::vector<EdgeEnd> Deliver(Comm& comm, std::vector<EdgeEnd> ends) {
  std::stable_sort(ends.begin(), ends.end(),
                   [](const EdgeEnd& a, const EdgeEnd& b) { return a.rank < b.rank; });
  std::vector<int64_t> sent_bytes(comm.size());
  std::vector<int64_t> received_bytes(comm.size());
  for (const EdgeEnd& end : ends) sent_bytes[end.rank] += sizeof end;
  AlltoallBytes(sent_bytes.data(), sizeof(int64_t), received_bytes.data(), comm);
  size_t total = 0;
  for (const int64_t bytes : received_bytes) total += bytes;
  std::vector<EdgeEnd> received(total / sizeof(EdgeEnd));
  AlltoallvBytes(ends.data(), sent_bytes, received.data(), received_bytes, comm);
  return received;
}

}  // namespace

int EdgeCount(std::span<const int> index) {
  int count = 0;
  for (const int end : index) {
    if (end < count) Fail(ErrorClass::kArg, "index falls from %d to %d", count, end);
    count = end;
  }
  return count;
}

RefPtr<Comm> GraphCreate(Comm& comm, std::span<const int> index, std::span<const int> edges) {
  RefPtr<Comm> child =
      Subcomm(comm, GroupPrefix(comm.group(), CheckedNodeCount(comm, index, edges)));
  if (!child) return child;
  RefPtr<Topology> graph = MakeRef<Topology>(TopologyKind::kGraph);
  graph->index.assign(index.begin(), index.end());
  graph->edges.assign(edges.begin(), edges.end());
  const std::span<const int> neighbors = NeighborsIn(*graph, child->rank());
  graph->sources.assign(neighbors.begin(), neighbors.end());
  graph->destinations = graph->sources;
  child->set_topology(std::move(graph));
  return child;
}

int GraphMap(Comm& comm, std::span<const int> index, std::span<const int> edges) {
  return comm.rank() < CheckedNodeCount(comm, index, edges) ? comm.rank() : kUndefined;
}

const Topology& GraphOf(const Comm& comm) {
  return TopologyOf(comm, TopologyKind::kGraph, "graph");
}

std::span<const int> GraphNeighbors(const Comm& comm, int rank) {
  const Topology& graph = GraphOf(comm);
  RequireRank("rank", rank, comm.size());
  return NeighborsIn(graph, rank);
}

int64_t DegreeSum(std::span<const int> degrees) {
  int64_t sum = 0;
  for (const int degree : degrees) {
    if (degree < 0) Fail(ErrorClass::kArg, "one of degrees is %d; it cannot be negative", degree);
    sum += degree;
  }
  return sum;
}

RefPtr<Comm> DistGraphCreate(Comm& comm, std::span<const int> sources, std::span<const int> degrees,
                             std::span<const int> destinations, Weights weights, const Info* info) {
  CheckedRanks("one of sources", sources, RequireIntra(comm).size());
  CheckedRanks("one of destinations", destinations, comm.size());
  CheckedWeights(weights);
  std::vector<EdgeEnd> ends;
  size_t edge = 0;
  for (size_t node = 0; node < sources.size(); ++node) {
    for (const size_t end = edge + degrees[node]; edge < end; ++edge) {
      const int weight = weights ? (*weights)[edge] : 1;
      ends.push_back({sources[node], destinations[edge], weight, 1});
      ends.push_back({destinations[edge], sources[node], weight, 0});
    }
  }
  RefPtr<Topology> graph = MakeRef<Topology>(TopologyKind::kDistGraph);
  graph->weighted = weights.has_value();
  for (const EdgeEnd& end : Deliver(comm, std::move(ends))) {
    (end.outgoing != 0 ? graph->destinations : graph->sources).push_back(end.neighbor);
    if (!graph->weighted) continue;
    (end.outgoing != 0 ? graph->destination_weights : graph->source_weights).push_back(end.weight);
  }
  return MakeDistGraph(comm, std::move(graph), info);
}

RefPtr<Comm> DistGraphCreateAdjacent(Comm& comm, std::span<const int> sources,
                                     Weights source_weights, std::span<const int> destinations,
                                     Weights destination_weights, const Info* info) {
  if (source_weights.has_value() != destination_weights.has_value()) {
    Fail(ErrorClass::kArg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
  }
  RefPtr<Topology> graph = MakeRef<Topology>(TopologyKind::kDistGraph);
  graph->sources = CheckedRanks("one of sources", sources, RequireIntra(comm).size());
  graph->destinations = CheckedRanks("one of destinations", destinations, comm.size());
  graph->weighted = source_weights.has_value();
  graph->source_weights = CheckedWeights(source_weights);
  graph->destination_weights = CheckedWeights(destination_weights);
  return MakeDistGraph(comm, std::move(graph), info);
}

const Topology& DistGraphOf(const Comm& comm) {
  return TopologyOf(comm, TopologyKind::kDistGraph, "distributed graph");
}

void CopyWhatFits(std::span<const int> from, std::optional<std::span<int>> to) {
  if (to) std::copy_n(from.begin(), std::min(from.size(), to->size()), to->begin());
}

}  // namespace mpid::lib
