// What ranks and workers write down under --trace, for mpiexec to make a timeline of.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mpid::trace {

// A worker's output has batches of records on this stream, beside the ranks' 1 and 2.
inline constexpr int kStream = 3;

// In `peer` and `tag`, beside ranks and tags.
inline constexpr int32_t kAny = -1;
inline constexpr int32_t kNoProcess = -2;
inline constexpr int32_t kThisRoot = -3;
// In those, `comm` and `type`.
inline constexpr int32_t kAbsent = INT32_MIN;

enum class Activity : uint16_t { kEngine, kStandIn, kNetwork, kFiles, kStall };

struct Record {
  enum class Kind : uint8_t {
    kBegin,      // Of the call `subject`. Calls nest.
    kArguments,  // Of the innermost call.
    kEnd,
    kSent,  // `value` is a digest of the envelope, on which both ends of a message agree.
    kReceived,
    kMark,       // Its name, of `bytes`, fills the places of the next records.
    kPushColor,  // `value` is 0xRRGGBB.
    kPopColor,
    kActivity,  // `subject`, for `value` nanoseconds.
  };

  static constexpr uint64_t PlacesFor(uint64_t text_bytes) {
    return (text_bytes + sizeof(Record) - 1) / sizeof(Record);
  }

  Kind kind = Kind::kBegin;
  bool failed : 1 = false;
  bool peer_is_root : 1 = false;
  // An end of a message that is not to be shown, but must be counted for the later ones to pair up.
  bool hidden : 1 = false;
  uint16_t subject = 0;
  uint32_t thread = 0;  // Counted from 0 in each process.
  uint64_t time = 0;    // Nanoseconds on the node's monotonic clock.
  uint64_t value = 0;
  uint64_t bytes = 0;
  int32_t comm = kAbsent;
  int32_t type = kAbsent;
  int32_t peer = kAbsent;
  int32_t tag = kAbsent;
};

}  // namespace mpid::trace
