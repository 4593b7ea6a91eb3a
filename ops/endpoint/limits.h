// The switch-over points between the ways to move a message, and the bounds on its buffering. The
// collectives' algorithms have theirs in ops/coll/tuning.h.
#pragma once

#include <cstdint>

namespace mpid::ops {

// Sizes that differ between peers on the node and beyond it.
struct LinkLimits {
  uint64_t eager;     // The largest message that is sent without asking.
  uint64_t fragment;  // The largest Data record.
  uint64_t window;    // Bytes of Data that may be undelivered.
};
inline constexpr LinkLimits kNearLimits{16 << 10, 32 << 10, 256 << 10};
inline constexpr LinkLimits kFarLimits{64 << 10, 128 << 10, 4 << 20};
// What the queues of all of a rank's links may keep for speed, with nothing in them.
inline constexpr uint64_t kIdleQueueBytes = 256 << 10;

// Above this, a direct copy may be the faster way to a rank of the node. A program's own messages
// stay eager for longer, because programs rely on their being buffered; a collective's need not.
inline constexpr uint64_t kLargestNeverDirect = 4 << 10;
// Where the receiver finds that it is not, so many of those are eager before it is asked again.
inline constexpr uint32_t kUnaskedSends = 64;
// Only its sender can pack scattered data. One that goes on to other work packs up to so much at
// once, so that its receiver need not wait for it to come back, until the link has these loans.
inline constexpr uint64_t kEagerScattered = 64 << 10;
inline constexpr int64_t kMostBorrowedForScattered = 256 << 10;
// A sender helps with a direct copy only above this size, in shares of up to the second.
inline constexpr uint64_t kLargestUnshared = 16 << 10;
inline constexpr uint64_t kLargestShare = 1 << 20;
// So many unanswered envelopes to one receiver are a series. A sender with envelopes out to more
// receivers than this asks for direct copies, since streams to all would fill the segment.
inline constexpr uint64_t kShortestSeries = 4;

// Every link may have this much eager data undelivered. For more it borrows from its endpoint, so
// that a few links can buffer a great deal but all together cannot.
inline constexpr int64_t kBaseCredit = 128 << 10;
inline constexpr int64_t kMostBorrowedByLink = 8 << 20;
inline constexpr int64_t kMostBorrowedByEndpoint = 32 << 20;
// A receiver that has nothing else to do gives starved senders more: up to the first in all, and
// the second at a time beyond what they have asked for. See ops/p2p/relief.h.
inline constexpr int64_t kMostGivenByEndpoint = 256 << 20;
inline constexpr int64_t kLargestAdvance = 1 << 20;

// What a node's senders have buffered beyond this would leave its cache before it is read. At its
// share of it, a collective waits for its receiver, and a program's send lets that have a turn.
inline constexpr int64_t kMostAheadOnNode = 8 << 20;

}  // namespace mpid::ops
