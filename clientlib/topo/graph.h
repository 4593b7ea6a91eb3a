// Graphs that every rank knows whole, and distributed ones. Ranks keep their order.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

// Nothing for MPI_UNWEIGHTED.
using Weights = std::optional<std::span<const int>>;

// The length of the array of edges that `index` describes.
int EdgeCount(std::span<const int> index);
RefPtr<Comm> GraphCreate(Comm& comm, std::span<const int> index, std::span<const int> edges);
int GraphMap(Comm& comm, std::span<const int> index, std::span<const int> edges);
// These throw MPI_ERR_TOPOLOGY unless `comm` is a graph.
const Topology& GraphOf(const Comm& comm);
std::span<const int> GraphNeighbors(const Comm& comm, int rank);

int64_t DegreeSum(std::span<const int> degrees);
RefPtr<Comm> DistGraphCreate(Comm& comm, std::span<const int> sources, std::span<const int> degrees,
                             std::span<const int> destinations, Weights weights, const Info* info);
RefPtr<Comm> DistGraphCreateAdjacent(Comm& comm, std::span<const int> sources,
                                     Weights source_weights, std::span<const int> destinations,
                                     Weights destination_weights, const Info* info);
// Throws MPI_ERR_TOPOLOGY unless `comm` is a distributed graph.
const Topology& DistGraphOf(const Comm& comm);

// Copies as much as there is room for.
void CopyWhatFits(std::span<const int> from, std::optional<std::span<int>> to);

}  // namespace mpid::lib
