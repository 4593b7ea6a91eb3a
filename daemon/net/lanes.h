// A node's traffic is divided among lanes, each of which is a thread with a UCX worker of its own.
// All that a rank sends takes one lane at either end, which keeps its order. Nodes may have
// different numbers of lanes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tuning/tuning.h"

namespace mpid::daemon {

inline constexpr uint32_t kMostLanes = 64;

// What a transport calls the far end of a link.
struct LaneId {
  static LaneId Of(uint64_t peer) {
    return {static_cast<uint32_t>(peer / kMostLanes), static_cast<uint32_t>(peer % kMostLanes)};
  }
  uint64_t peer() const { return uint64_t{node} * kMostLanes + lane; }

  uint32_t node = 0;
  uint32_t lane = 0;
};

// The one that `lane` sends to, of a node's `lanes`.
constexpr uint32_t LaneReachedBy(uint32_t lane, uint32_t lanes) { return lane % lanes; }

constexpr uint32_t DefaultLanes(uint32_t ranks, uint32_t nics) {
  return std::max({1U, ranks / tuning::kRanksToLane, std::min(nics, ranks / tuning::kRanksToNic)});
}

}  // namespace mpid::daemon
