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
      node_limits_(crowded ? &tuning.crowded_node : &tuning.node),
      largest_node_(local.size) {
  const uint32_t home = node_of(local[rank]);
  for (int other = 0; other < size(); ++other) {
    if (node_of(local[other]) != home) {
      Place(node_of);
      break;
    }
  }
}

void Cohort::Place(uint32_t (*node_of)(ProcessId)) {
  std::unordered_map<uint32_t, size_t> numbers;
  std::vector<int> sizes;
  bool interleaved = false;
  for (int rank = 0; rank < size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(node_of(local_[rank]), sizes.size());
    if (is_new) {
      sizes.push_back(0);
      leader_.push_back(rank);
    }
    ++sizes[entry->second];
    interleaved |= entry->second + 1 != sizes.size();
  }
  node_count_ = static_cast<int>(sizes.size());
  largest_node_ = *std::max_element(sizes.begin(), sizes.end());
  node_start_.push_back(0);
  for (const int ranks : sizes) node_start_.push_back(node_start_.back() + ranks);

  if (interleaved) {
    std::vector<int> next = node_start_;
    rank_at_.resize(static_cast<size_t>(size()));
    for (int rank = 0; rank < size(); ++rank) {
      const int position = next[numbers[node_of(local_[rank])]]++;
      position_of_.push_back(position);
      rank_at_[static_cast<size_t>(position)] = rank;
    }
  }
  own_node_ = NodeAt(PositionOf(rank_));
}

int Cohort::NodeAt(int position) const {
  const auto next = std::upper_bound(node_start_.begin(), node_start_.end(), position);
  return static_cast<int>(next - node_start_.begin()) - 1;
}

Levels Cohort::LevelsFor(int root) const {
  if (one_node()) {
    return {.node = Everyone(),
            .leader = root,
            .leaders = {.limits = &tuning_->network, .root_member = 0, .root_rank = root}};
  }
  const int* start = node_start_.data();
  const int first = start[own_node_];
  const int root_node = NodeAt(PositionOf(root));
  return {.node = {.size = start[own_node_ + 1] - first,
                   .self = PositionOf(rank_) - first,
                   .limits = node_limits_,
                   .first = first,
                   .ranks = consecutive() ? nullptr : rank_at_.data()},
          .leader = root_node == own_node_ ? PositionOf(root) - first : 0,
          .leaders = {.size = node_count_,
                      .self = own_node_,
                      .on_node = false,
                      .limits = &tuning_->network,
                      .bounds = start,
                      .ranks = leader_.data(),
                      .root_member = root_node,
                      .root_rank = root},
          .root = root_node};
}

}  // namespace mpid::ops::coll
