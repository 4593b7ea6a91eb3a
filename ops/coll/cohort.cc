#include "ops/coll/cohort.h"

#include <algorithm>
#include <unordered_map>

namespace mpid::ops::coll {

Cohort::Cohort(Roster local, Roster remote, int rank, uint32_t (*node_of)(ProcessId), bool crowded,
               const Tuning& tuning)
    : local_(local),
      remote_(remote),
      rank_(rank),
      remote_first_(remote.size != 0 && remote[0] < local[0]),
      tuning_(&tuning),
      node_limits_(crowded ? &tuning.crowded_node : &tuning.node) {
  const uint32_t home = node_of(local[rank]);
  for (int other = 0; other < size(); ++other) {
    if (node_of(local[other]) != home) {
      nodes_ = Place(node_of);
      own_node_ = NodeAt(PositionOf(rank));
      break;
    }
  }
}

Cohort Cohort::SeenBy(int rank) const {
  Cohort other = *this;
  other.rank_ = rank;
  if (!one_node()) other.own_node_ = NodeAt(PositionOf(rank));
  return other;
}

std::shared_ptr<const Cohort::Nodes> Cohort::Place(uint32_t (*node_of)(ProcessId)) const {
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

int Cohort::NodeAt(int position) const {
  const std::vector<int>& start = nodes_->start;
  return static_cast<int>(std::upper_bound(start.begin(), start.end(), position) - start.begin()) -
         1;
}

Levels Cohort::LevelsFor(int root) const {
  if (one_node()) {
    return {.node = Everyone(),
            .leader = root,
            .leaders = {.limits = &tuning_->network, .root_member = 0, .root_rank = root}};
  }
  const int* start = nodes_->start.data();
  const int first = start[own_node_];
  const int root_node = NodeAt(PositionOf(root));
  return {.node = {.size = start[own_node_ + 1] - first,
                   .self = PositionOf(rank_) - first,
                   .limits = node_limits_,
                   .first = first,
                   .ranks = consecutive() ? nullptr : nodes_->rank_at.data()},
          .leader = root_node == own_node_ ? PositionOf(root) - first : 0,
          .leaders = {.size = node_count(),
                      .self = own_node_,
                      .on_node = false,
                      .limits = &tuning_->network,
                      .bounds = start,
                      .ranks = nodes_->leader.data(),
                      .root_member = root_node,
                      .root_rank = root},
          .root = root_node};
}

}  // namespace mpid::ops::coll
