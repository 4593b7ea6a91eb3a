#include "ops/coll/comm_layout.h"

#include <algorithm>
#include <unordered_map>

namespace mpid::ops::coll {

CommLayout::CommLayout(Roster local, Roster remote, int rank, const Locator& locator,
                       const Tuning& thresholds)
    : local_(local),
      remote_(remote),
      rank_(rank),
      remote_first_(remote.size != 0 && remote[0] < local[0]),
      tuning_(&thresholds),
      locator_(locator),
      node_limits_{locator.oversubscribed ? thresholds.many_bits : thresholds.few_bits,
                   1 << thresholds.many_bits, thresholds.node.eager,
                   locator.oversubscribed ? thresholds.node.eager : thresholds.cheap_copy_bytes,
                   locator.oversubscribed},
      network_limits_{thresholds.network_bits, 1 << thresholds.few_bits, thresholds.network.eager,
                      thresholds.network.eager} {
  const auto node_of = locator.node_of;
  const uint32_t home = node_of(local[rank]);
  for (int other = 0; other < size(); ++other) {
    if (node_of(local[other]) != home) {
      nodes_ = Place(node_of);
      own_node_ = NodeAt(PositionOf(rank));
      break;
    }
  }
  Arrange();
}

// Ranks that share cores move between them, so their trees are just wide.
void CommLayout::Arrange() {
  hierarchy_ = nullptr;
  const Team node = LevelsFor(0).node;
  const int width = 1 << node_limits_.tree_bits;
  if (locator_.oversubscribed || node.size <= width) return;
  std::vector<Domain> domains(node.size);
  for (int member = 0; member < node.size; ++member)
    domains[member] = locator_.domain_of(local_[node.Rank(member)]);
  hierarchy_ = std::make_shared<Hierarchy>(domains, width);
}

CommLayout CommLayout::SeenBy(int rank) const {
  CommLayout other = *this;
  other.rank_ = rank;
  if (!one_node()) other.own_node_ = NodeAt(PositionOf(rank));
  if (other.own_node_ != own_node_) other.Arrange();
  return other;
}

std::shared_ptr<const CommLayout::Nodes> CommLayout::Place(uint32_t (*node_of)(ProcessId)) const {
  const auto nodes = std::make_shared<Nodes>();
  std::unordered_map<uint32_t, size_t> numbers;
  std::vector<int> sizes;
  bool interleaved = false;
  for (int rank = 0; rank < size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(node_of(local_[rank]), sizes.size());
    if (is_new) {
      sizes.push_back(0);
      nodes->leader.push_back(rank);
    }
    ++sizes[entry->second];
    interleaved |= entry->second + 1 != sizes.size();
  }
  nodes->largest = *std::max_element(sizes.begin(), sizes.end());
  nodes->start.push_back(0);
  for (const int ranks : sizes) nodes->start.push_back(nodes->start.back() + ranks);

  if (interleaved) {
    std::vector<int> next = nodes->start;
    nodes->rank_at.resize(static_cast<size_t>(size()));
    for (int rank = 0; rank < size(); ++rank) {
      const int position = next[numbers[node_of(local_[rank])]]++;
      nodes->position_of.push_back(position);
      nodes->rank_at[static_cast<size_t>(position)] = rank;
    }
  }
  return nodes;
}

int CommLayout::NodeAt(int position) const {
  const std::vector<int>& start = nodes_->start;
  return static_cast<int>(std::upper_bound(start.begin(), start.end(), position) - start.begin()) -
         1;
}

Levels CommLayout::LevelsFor(int root) const {
  if (one_node()) {
    return {.node = Everyone(),
            .leader = root,
            .leaders = {.limits = &network_limits_, .root_member = 0, .root_rank = root}};
  }
  const int* start = nodes_->start.data();
  const int first = start[own_node_];
  const int root_node = NodeAt(PositionOf(root));
  return {.node = {.size = start[own_node_ + 1] - first,
                   .self = PositionOf(rank_) - first,
                   .limits = &node_limits_,
                   .first = first,
                   .ranks = consecutive() ? nullptr : nodes_->rank_at.data(),
                   .hierarchy = hierarchy_.get()},
          .leader = root_node == own_node_ ? PositionOf(root) - first : 0,
          .leaders = {.size = node_count(),
                      .self = own_node_,
                      .on_node = false,
                      .limits = &network_limits_,
                      .bounds = start,
                      .ranks = nodes_->leader.data(),
                      .root_member = root_node,
                      .root_rank = root},
          .root = root_node};
}

}  // namespace mpid::ops::coll
