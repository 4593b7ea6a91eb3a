#include "clientlib/env/lam_attributes.h"

#include <cstdint>
#include <iterator>
#include <set>

#include "clientlib/runtime/runtime.h"
#include "ops/coll/tuning.h"
#include "ops/engine/board.h"

namespace mpid::lib {
namespace {

constexpr int kSidesOfBoard = 2;

std::set<uint32_t> NodesOfWorld() {
  std::set<uint32_t> nodes;
  for (int rank = 0; rank < Job().size(); ++rank) {
    nodes.insert(NodeOf({Self().world, static_cast<uint32_t>(rank)}));
  }
  return nodes;
}

int OwnPlaceAmong(const std::set<uint32_t>& nodes) {
  return static_cast<int>(std::distance(nodes.begin(), nodes.find(NodeOf(Self()))));
}

}  // namespace

std::optional<int> LamAttribute(NamedKeyval key) {
  const ops::coll::Limits& limits =
      NodeIsCrowded() ? ops::coll::kTuning.crowded_node : ops::coll::kTuning.node;
  switch (key) {
    case NamedKeyval::kImpiClientSize:
      return 1;
    case NamedKeyval::kImpiClientColor:
      return 0;
    case NamedKeyval::kImpiHostSize:
      return NodesOfWorld().size();
    case NamedKeyval::kImpiHostColor:
      return OwnPlaceAmong(NodesOfWorld());
    case NamedKeyval::kLamUniverseNcpus:
      return Job().universe_size();
    case NamedKeyval::kLamCollAssociative:
      return 1;  // Reductions go by trees, though in rank order.
    case NamedKeyval::kLamCollCrossover:
      return 1 << limits.tree_bits;  // Up to here, a tree has one level.
    case NamedKeyval::kLamCollReduceCrossover:
      return ops::coll::kTuning.SplitReduceBytes(limits, Job().size());
    case NamedKeyval::kLamCollPoolSize:
      return ops::Board::SlotLimit(Job().size()) * Job().size() * kSidesOfBoard;
    case NamedKeyval::kLamCollSegments:
      return kSidesOfBoard;
    default:
      return std::nullopt;
  }
}

}  // namespace mpid::lib
