// One-sided operations that go through the target's endpoint. The origin cuts an access into
// fragments that each list their own pieces of the target's memory, so the target keeps no state
// and needs no datatype. It answers every fragment; the last answer completes the operation.
// Fragments on a link stay in order, which gives accumulates theirs. An origin need not wait for a
// lock: the target keeps what follows its request until that is granted.
//
// An origin that has a key to a window on another node adds it to the long fragments of its puts
// and gets. Its own gateway then does those by RDMA and answers them, and the target hears nothing.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/buffer.h"
#include "ops/datatype/layout.h"
#include "ops/endpoint/records.h"
#include "ops/reduce/reduction.h"

namespace mpid::ops {

enum class Action : uint8_t {
  kPut,
  kGet,
  kAccumulate,
  kFetchAccumulate,
  kCompareSwap,  // The data is the new value, and then the expected one.
  kCheck,        // Only whether the pieces lie in the window.
  kLockShared,
  kLockExclusive,
  kLockSharedFirst,  // Ahead of those who wait.
  kTryLockShared,    // Fault::kRefused if it would have to wait.
  kUnlock,
  kWithdraw,  // If the origin still waits for the lock, that ends with Fault::kRevoked.
  // The target's gateway answers these two. The first fetches a WindowKey, or is refused.
  kBorrowKey,
  kReturnKey,
  // A rank changes its own window by the same road, so that only the baton's holder touches it.
  kAttach,  // Fault::kRefused if the region overlaps another.
  kDetach,  // Fault::kRefused if no region starts there.
  kClose,   // Whatever others still ask of the window gets Fault::kRevoked.
};

constexpr bool MovesData(Action action) { return action <= Action::kCheck; }
constexpr bool Accumulates(Action action) {
  return action >= Action::kAccumulate && action <= Action::kCompareSwap;
}
constexpr bool Fetches(Action action) {
  return action == Action::kGet || action == Action::kFetchAccumulate ||
         action == Action::kCompareSwap;
}

// What a fragment counts against its link's window, until it is answered.
constexpr uint64_t AccessCost(uint64_t bytes) { return bytes + shm::kCacheLine; }

// What a NIC needs to reach a window on another node.
struct WindowKey {
  uint64_t segment = 0;  // Its address in that node's worker.
  std::array<std::byte, 120> packed{};
};

struct Access {
  Action action{};
  Reduction reduction;
  // Have all fragments checked before any takes effect. Cleared once they have been.
  bool checking = false;
  uint32_t unit = 1;    // Fragments hold whole multiples of this many bytes.
  uint64_t window = 0;  // The target's; meaningful on its node only.
  Buffer target;        // In the target's addresses, with a layout of the origin's.
  Buffer source;        // Empty if the action sends no data.
  Buffer result;
  shm::Ref<const WindowKey> key;     // If given, later records may overtake the access.
  std::atomic<bool> is_sent{false};  // All of the source has been read.
};

// Pieces follow, with addresses as their displacements, and then the data.
struct AccessRecord {
  static constexpr RecordKind kKind = RecordKind::kAccess;

  std::span<const Piece> pieces() const {
    return {reinterpret_cast<const Piece*>(this + 1), piece_count};
  }
  const std::byte* data() const { return Payload(*this).data() + pieces().size_bytes(); }

  shm::Record record;
  Action action;
  Reduction reduction;
  uint32_t piece_count;
  uint32_t bytes;  // Of the pieces together.
  uint64_t window;
  uint64_t operation;
  uint64_t offset;
};

// A put or get of one piece. A WindowKey follows its data.
struct DirectRecord : AccessRecord {
  static constexpr RecordKind kKind = RecordKind::kDirect;
};

// What was fetched follows.
struct AnswerRecord {
  static constexpr RecordKind kKind = RecordKind::kAnswer;
  shm::Record record;
  Fault fault;
  uint32_t bytes;
  uint64_t operation;
  uint64_t offset;
};

}  // namespace mpid::ops
