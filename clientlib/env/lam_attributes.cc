#include "clientlib/env/lam_attributes.h"

#include <cstdint>
#include <iterator>
#include <set>

#include "clientlib/coll/shared_collective.h"
#include "clientlib/runtime/runtime.h"
#include "ops/coll/collectives.h"

namespace mpid::lib {
namespace {

constexpr int kSidesOfGroup = 2;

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
  const ops::coll::Roster world{Job().size(), nullptr, [](const void*, int rank) {
                                  return ops::ProcessId{Self().world, static_cast<uint32_t>(rank)};
                                }};
  const ops::coll::CommLayout comm_layout(world, {}, Job().rank(),
                                          {NodeOf, NodeProfile().oversubscribed});
  const ops::coll::Team node = comm_layout.LevelsFor(0).node;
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
      return 1 << node.limits->tree_bits;  // Up to here, a tree has one level.
    case NamedKeyval::kLamCollReduceCrossover:
      return ops::coll::SplitReductionBytes(comm_layout.tuning(), node);
    case NamedKeyval::kLamCollPoolSize:
      return SharedCollective::SlotBytes(node) * Job().size() * kSidesOfGroup;
    case NamedKeyval::kLamCollSegments:
      return kSidesOfGroup;
    default:
      return std::nullopt;
  }
}

}  // namespace mpid::lib
