// Every threshold of the engine. None depends on the make of the processor: what differs between
// machines is in the node's profile (ops/profile.h), or is timed (ops/endpoint/protocol_timer.h).
// Sizes are in bytes, and times in nanoseconds.
#pragma once

#include <cstdint>

namespace mpid::tuning {

// The segment and its pools.

// The program's own objects are refused once one part in so many is in use. The rest is a reserve.
inline constexpr uint64_t kProgramShare = 2;
// Once the engine has this share, it buffers nothing that it can do without.
inline constexpr uint64_t kBufferShare = 8;
// A pool keeps freed blocks up to this size, and the pools of all ranks up to this share.
inline constexpr uint64_t kMostKeptByPool = 64 << 20;
inline constexpr uint64_t kKeptShare = 32;
// A pool cuts small blocks from runs of pages of up to this size.
inline constexpr uint64_t kLargestSlab = 256 << 10;
// The segment's file grows by a quarter and this much, so that ranks seldom have to ask.
inline constexpr uint64_t kLeastGrowth = 8 << 20;

// Queues.

// A writer is quickest on lines that have left its reader's cache. So a queue's chunks grow from
// the first size to the second, or to hold so many long records, within its share of the last.
inline constexpr uint64_t kSmallestChunk = 1 << 10;
inline constexpr uint64_t kUsualChunk = 32 << 10;
inline constexpr uint64_t kRecordsInChunk = 16;
inline constexpr uint64_t kQueueBytesOfRank = 256 << 10;
// A reader polls so many queues. The writers of others announce themselves.
inline constexpr uint32_t kLanesPolled = 16;
// How far ahead both sides of a busy queue fetch its lines.
inline constexpr uint64_t kPrefetchBytes = 640;

// Waiting, and standing in for a rank.

// A process with a core of its own spins so many times first, which takes about 10 microseconds.
inline constexpr uint32_t kSpins = 768;
// The least that a process that computes keeps a core for. A waiter yields for this long before it
// sleeps, a longer yield counts as lost, and the worker leaves a rank alone for this long.
inline constexpr uint64_t kTimeSlice = 1'000'000;
// What has proved useless (yielding, moving to a CPU, the worker's timer) rests for up to so long.
inline constexpr uint64_t kLongestBackoff = 256'000'000;
// So many yields or waits show whether a computation still shares the core.
inline constexpr uint32_t kYieldsToJudge = 64;
// A program spins if so many tests in a row each come within this time of the last.
inline constexpr uint32_t kTestsOfSpin = 4;
inline constexpr uint64_t kSpinningTestGap = 2'000;
// A peer that has not answered by now is probably computing, and the worker should stand in.
inline constexpr uint64_t kHurryAfter = 100'000;
// The worker hears of a wait that has slept for so long, since the job may be hanging.
inline constexpr uint64_t kStallAfter = 500'000'000;
// The worker looks for ranks that stay away from unfinished work at least this often.
inline constexpr uint64_t kLongestLook = 8'000'000;
// The worker keeps its core for an answer from another node for one round trip over TCP.
inline constexpr uint64_t kLongestListening = 25'000;
// So many records, or bytes of copying, are handled before others have a turn.
inline constexpr int kBurst = 32;
inline constexpr uint64_t kSliceBytes = 128 << 10;
// Senders may never stop, so catching up with them ends after so many rounds.
inline constexpr int kMostRounds = 1024;

// Protocols. ops/protocol.h has the rules.

struct Transport {
  uint64_t eager;     // The largest message that is sent before it has a receive.
  uint64_t fragment;  // Of the pipeline.
  uint64_t window;    // What a pipeline may have in flight to one peer.
};
inline constexpr Transport kNode{.eager = 16 << 10, .fragment = 32 << 10, .window = 256 << 10};
inline constexpr Transport kNetwork{.eager = 64 << 10, .fragment = 256 << 10, .window = 4 << 20};
// Up to this size, a second copy costs less than a system call or an answer.
inline constexpr uint64_t kCheapCopy = 4 << 10;
// The two sides of a shared CMA copy take turns at pieces of up to this size.
inline constexpr uint64_t kLargestShare = 1 << 20;
// So many unanswered RTS to one receiver are a series, and more receivers than this are many.
inline constexpr uint64_t kSeries = 4;
// CMA takes as long over each piece of a scattered buffer as over so many bytes.
inline constexpr uint64_t kCmaPieceCost = 1 << 10;
// What a pipeline pays in context switches where ranks share cores.
inline constexpr uint64_t kTwoSwitches = 2'000;
// The slower protocol is timed again for a run of so many messages. That comes once in the first
// period, or less often as far as the second if it is far slower.
inline constexpr uint32_t kTrialRun = 2;
inline constexpr uint32_t kTrialPeriod = 64;
inline constexpr uint32_t kLongestTrialPeriod = 1024;
// A timing follows a slowdown over about so many messages.
inline constexpr uint32_t kTimingWeight = 8;

// The network.

// The gateway sends a batch when it has this much, or when nothing more is queued.
inline constexpr uint64_t kFullBatch = 128 << 10;
// A record with more data than this lies in a cell, and crosses the network from there. A pair of
// ranks may send this much past a busy link's waiting data, for each parcel that the link takes.
inline constexpr uint64_t kLargestBatched = 16 << 10;
// A rank has so many bytes of cells to send from. Ranks that outnumber the cores divide them.
inline constexpr uint64_t kCellBytesOfRank = 1 << 20;
// A lane has as many to receive into for every so many ranks that it serves.
inline constexpr uint32_t kRanksToCellBytes = 4;
// What a lane may have under way to one node by RDMA. On TCP the socket holds that instead, and
// takes no more while the second is still unsent.
inline constexpr uint64_t kLinkBudget = 1 << 20;
inline constexpr uint64_t kMostUnsent = 128 << 10;
// By default a node has a lane for every so many ranks, or for every so many if it has the NICs.
inline constexpr uint32_t kRanksToLane = 32;
inline constexpr uint32_t kRanksToNic = 8;
// Beyond so many links, a rank keeps only the accounts of those to other nodes that are idle.
inline constexpr uint64_t kLinksKept = 1024;
// In a job with more nodes, a link is opened by its first use, unless the job is to survive
// failures.
inline constexpr uint32_t kMostNodesLinkedAtOnce = 16;

// Flow control of eager messages. docs/messages.md states these.

// Every link may have the first undelivered. For more it borrows from its endpoint, so that a few
// links can buffer a great deal but all together cannot.
inline constexpr int64_t kBaseCredit = 128 << 10;
inline constexpr int64_t kMostBorrowedByLink = 8 << 20;
inline constexpr int64_t kMostBorrowedByEndpoint = 32 << 20;
// A receiver that has nothing else to do gives starved senders up to the first in all, and the
// second at a time beyond what they have asked for.
inline constexpr int64_t kMostGivenByEndpoint = 256 << 20;
inline constexpr int64_t kLargestAdvance = 1 << 20;
// What a node's senders have buffered beyond this would leave its cache before it is read. At its
// share of it, a collective waits for its receiver, and a program's send lets that have a turn.
inline constexpr int64_t kMostAheadOnNode = 8 << 20;

// Collectives. All ranks compare these only with values that they share. Tests vary them.

struct Collectives {
  // Log2 of the most branches at one level of a tree: among ranks with cores of their own, where
  // every round costs each rank a context switch, and between nodes. The first is also how many
  // nodes exchange with each other directly, and the second how many ranks of a node do.
  int few_bits = 3;
  int many_bits = 6;
  int network_bits = 2;
  // Up to this size, a sum on a node follows the tree, and a blocking one needs no messages.
  uint64_t short_sum_bytes = 1 << 10;
  // Ranks that gain no parallel copying by it split a sum only into parts of this size.
  uint64_t least_part_bytes = 64 << 10;
  // All-to-all blocks up to this size travel together. Larger ones go to so many peers at a time.
  uint64_t small_alltoall_bytes = 256;
  int alltoall_window = 32;
  // Long messages go in pieces and long vectors in slabs, which bounds scratch memory. They grow
  // where there would be more than `most_pieces`, which bounds the steps.
  uint64_t piece_bytes = 256 << 10;
  uint64_t slab_bytes = 2 << 20;
  uint64_t most_pieces = 256;
  // The most that a rank copies into the segment at once, for its node to read.
  uint64_t most_staged_bytes = 16 << 20;

  uint64_t cheap_copy_bytes = kCheapCopy;
  Transport node = kNode;
  Transport network = kNetwork;
};
inline constexpr Collectives kCollectives;

// A communicator gets shared memory for its collectives at this call, so a short-lived one does
// not.
inline constexpr uint64_t kCallsBeforeSharing = 8;
// A rank keeps 2^kKeptPlanBits schedules, each with up to so much in steps and in scratch memory.
inline constexpr int kKeptPlanBits = 6;
inline constexpr uint64_t kLargestKeptPlan = 8 << 10;

}  // namespace mpid::tuning
