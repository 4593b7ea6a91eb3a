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

#include "ops/coll/tuning.h"
#include "ops/names.h"

namespace mpid::ops::coll {

// The processes of a group, by rank. `group` outlives the cohort.
struct Roster {
  ProcessId operator[](int rank) const { return lookup(group, rank); }

  int size = 0;
  const void* group = nullptr;
  ProcessId (*lookup)(const void* group, int rank) = nullptr;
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

class Cohort {
 public:
  // `remote` is empty for an intracommunicator. `crowded` says that this node has more ranks than
  // cores, and is the same in all of them.
  Cohort(Roster local, Roster remote, int rank, uint32_t (*node_of)(ProcessId), bool crowded,
         const Tuning& tuning = kTuning);

  // The same processes as another of them sees them, at no cost.
  Cohort SeenBy(int rank) const;

  int rank() const { return rank_; }
  int size() const { return local_.size; }
  const Tuning& tuning() const { return *tuning_; }
  const Limits& node_limits() const { return *node_limits_; }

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
    return {size(), rank_, one_node(), one_node() ? node_limits_ : &tuning_->network};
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
  int NodeAt(int position) const;

  Roster local_;
  Roster remote_;
  int rank_;
  bool remote_first_;
  const Tuning* tuning_;
  const Limits* node_limits_;
  std::shared_ptr<const Nodes> nodes_;  // Null on one node.
  int own_node_ = 0;
};

}  // namespace mpid::ops::coll
