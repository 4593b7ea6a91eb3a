// What the algorithms know of a communicator: its processes, and which of them share a node.
//
// Nodes are numbered in the order of their lowest ranks. A rank's position is its place when the
// ranks are listed node by node:
//
//   rank       0 1 2 3 4          position   0 1 2 | 3 4
//   its node   0 1 0 0 1          rank       0 2 3 | 1 4
//
// Where each node has consecutive ranks, position and rank are equal and neither list is stored.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ops/coll/hierarchy.h"
#include "ops/names.h"
#include "ops/profile.h"
#include "tuning/tuning.h"

namespace mpid::ops::coll {

// The processes of a group, by rank. `group` outlives the communicator layout.
struct Roster {
  ProcessId operator[](int rank) const { return lookup(group, rank); }

  int size = 0;
  const void* group = nullptr;
  ProcessId (*lookup)(const void* group, int rank) = nullptr;
};

using Tuning = tuning::Collectives;

// What the table of thresholds means for members that are placed in a certain way.
struct Limits {
  int tree_bits = 0;       // A tree has up to 2^tree_bits subtrees at each level.
  int direct_members = 0;  // Up to this size, each member may exchange messages with every other.
  uint64_t eager_bytes = 0;
  // Up to this size, it does not pay to put data in the segment for its receivers to fetch.
  uint64_t queued_bytes = 0;
  // Each round costs a context switch of every rank, so few rounds matter most.
  bool oversubscribed = false;
};

// Where processes run.
struct Locator {
  uint32_t (*node_of)(ProcessId) = nullptr;
  // These two are for this rank's node.
  bool oversubscribed = false;
  Domain (*domain_of)(ProcessId) = [](ProcessId /*process*/) { return Domain(); };
};

// Some ranks of the local group, in ascending order, that run one phase of a collective together.
struct Team {
  int Rank(int member) const {
    if (member == root_member) return root_rank;
    return ranks == nullptr ? first + member : ranks[first + member];
  }
  // The member `distance` places on, round the team. -size <= distance <= size.
  int After(int member, int distance) const {
    const int sum = member + distance;
    return sum >= size ? sum - size : sum < 0 ? sum + size : sum;
  }

  int size = 1;
  int self = 0;
  bool on_node = true;
  const Limits* limits = nullptr;

  // Member i stands for the positions from first + i, or from bounds[i], up to the next member's.
  int first = 0;
  const int* bounds = nullptr;
  const int* ranks = nullptr;
  const Hierarchy* hierarchy = nullptr;  // That its trees follow, if it has one.
  // Among leaders, the root takes the place of its node's lowest rank.
  int root_member = -1;
  int root_rank = 0;
};

// The two phases of a collective with a root: inside this rank's node, and between the nodes.
struct Levels {
  bool leads() const { return node.self == leader; }

  Team node;
  int leader = 0;  // A member of `node`.
  Team leaders;
  int root = 0;  // A member of `leaders`.
};

class CommLayout {
 public:
  // `remote` is empty for an intracommunicator.
  CommLayout(Roster local, Roster remote, int rank, const Locator& locator,
             const Tuning& thresholds = mpid::tuning::kCollectives);

  // The same processes as another of them sees them. It is quick for one on the same node.
  CommLayout SeenBy(int rank) const;

  int rank() const { return rank_; }
  int size() const { return local_.size; }
  const Tuning& tuning() const { return *tuning_; }
  const Limits& node_limits() const { return node_limits_; }
  const Limits& network_limits() const { return network_limits_; }

  // A peer is a local rank, or Remote() of a rank of an intercommunicator's other group.
  bool inter() const { return remote_.size != 0; }
  int remote_size() const { return remote_.size; }
  int Remote(int rank) const { return size() + rank; }
  ProcessId Process(int peer) const {
    return peer < size() ? local_[peer] : remote_[peer - size()];
  }
  // A number for a peer on which both groups agree.
  int Number(int peer) const {
    if (!remote_first_) return peer;
    return peer < size() ? peer + remote_size() : peer - size();
  }

  // Whether a peer is of the local group, and on this rank's node.
  bool IsNear(int peer) const {
    return peer < size() && (one_node() || NodeAt(PositionOf(peer)) == own_node_);
  }

  // These are about the local group.
  bool one_node() const { return nodes_ == nullptr; }
  int node_count() const { return one_node() ? 1 : static_cast<int>(nodes_->leader.size()); }
  int largest_node() const { return one_node() ? size() : nodes_->largest; }
  bool consecutive() const { return one_node() || nodes_->rank_at.empty(); }
  int PositionOf(int rank) const { return consecutive() ? rank : nodes_->position_of.data()[rank]; }
  int RankAt(int place) const { return consecutive() ? place : nodes_->rank_at.data()[place]; }

  // In the order of ranks, whatever their positions.
  Team Everyone() const {
    return {.size = size(),
            .self = rank_,
            .on_node = one_node(),
            .limits = one_node() ? &node_limits_ : &network_limits_,
            .hierarchy = one_node() ? hierarchy_.get() : nullptr};
  }
  Levels LevelsFor(int root) const;

 private:
  struct Nodes {
    int largest = 0;
    std::vector<int> start;   // The first position of each node, and then size().
    std::vector<int> leader;  // The lowest rank of each node.
    std::vector<int> rank_at;
    std::vector<int> position_of;
  };

  std::shared_ptr<const Nodes> Place(uint32_t (*node_of)(ProcessId)) const;
  void Arrange();
  int NodeAt(int position) const;

  Roster local_;
  Roster remote_;
  int rank_;
  bool remote_first_;
  const Tuning* tuning_;
  Locator locator_;
  Limits node_limits_;
  Limits network_limits_;
  std::shared_ptr<const Hierarchy> hierarchy_;  // Of this node's members.
  std::shared_ptr<const Nodes> nodes_;          // Null on one node.
  int own_node_ = 0;
};

}  // namespace mpid::ops::coll
