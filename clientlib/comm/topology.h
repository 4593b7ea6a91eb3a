// The shape that a program has given to a communicator. It never changes, so duplicates share it.
#pragma once

#include <vector>

#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"

namespace mpid::lib {

struct Topology final : Object {
  explicit Topology(TopologyKind topology_kind) : kind(topology_kind) {}

  TopologyKind kind;

  // This rank's neighbours, in the order of the neighbourhood collectives' blocks; one may be there
  // several times. In a grid both lists have, for each dimension, the neighbour below and then the
  // one above, or kProcNull; there, block i is sent to the neighbour's block i ^ 1.
  std::vector<int> sources;
  std::vector<int> destinations;

  // kCart.
  std::vector<int> dims;
  std::vector<bool> periods;

  // kGraph: the whole graph, as MPI_Graph_create takes it.
  std::vector<int> index;
  std::vector<int> edges;

  // kDistGraph.
  bool weighted = false;
  std::vector<int> source_weights;
  std::vector<int> destination_weights;
};

}  // namespace mpid::lib
