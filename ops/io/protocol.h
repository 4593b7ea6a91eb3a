// What ranks and file servers say to each other, as ordinary messages of the engine.
//
// A file is cut into aligned windows, each with a server. A rank cuts its data where the windows
// end, into spans, and posts everything at once:
//
//   rank                                  each server that takes part
//   Request, its spans, its layout   ->   waits for the requests of all parties
//   a message for each span         <->   merges each window's spans, and reads or writes it
//                                    <-   Reply
//
// So an access needs no further call from the rank, and servers need not talk to each other.
#pragma once

#include <cerrno>
#include <cstdint>

#include "ops/names.h"

namespace mpid::ops::io {

inline constexpr int64_t kLargestWindow = int64_t{1} << 30;

// The bytes of one rank's access that follow each other in its view and lie in one window.
struct Span {
  uint64_t window = 0;  // Where that starts in the file.
  uint64_t low = 0;     // They lie in [low, high) of the file.
  uint64_t high = 0;
  uint64_t position = 0;  // In the view's packed bytes.
  uint64_t bytes = 0;
  int64_t tag = 0;       // Of the message with the data.
  bool one_run = false;  // They fill [low, high), in order.
};

enum class Verb : uint8_t {
  kRead,
  kWrite,
  kAdvance,   // Adds `amount` to the shared pointer, and replies with what it was.
  kSize,      // Replies with the size.
  kResize,    // To `amount`.
  kAllocate,  // The first `amount` bytes.
  kFlush,
  kClose,
  // A party may never come, so collective accesses end with the error `amount`, now and for good.
  kAbandon,
};

// The errors of an access that needed a lost process, or whose communicator was revoked.
inline constexpr int kLostError = EOWNERDEAD;
inline constexpr int kRevokedError = ECANCELED;

// Followed by its spans, and then by a copy of the layout if the server needs one.
struct Request {
  ProcessId client;
  int64_t reply_tag = 0;
  int32_t file = 0;  // The server's number for it.
  Verb verb{};
  bool atomic = false;
  uint32_t parties = 1;  // Requests that make up the access.
  uint32_t depth = 1;    // Windows that the server may hold at once.
  // Counts the file's collective accesses. For kAdvance it counts the times that the shared pointer
  // was set: the server keeps only how far it has moved since.
  uint64_t serial = 0;
  uint64_t amount = 0;
  uint64_t displacement = 0;  // Of the view.
  uint64_t layout = 0;        // A link to the view's, for a server on the rank's node.
  uint64_t span_count = 0;
};

struct Reply {
  int64_t error = 0;  // As errno.
  uint64_t value = 0;
  uint64_t pointer = 0;  // For kAdvance: a link to the SharedPointer, until the file is closed.
};

// No communicator has this counter.
inline constexpr uint64_t kFileCounter = 15;

inline constexpr MatchKey kRequestKey{Context::Make({}, kFileCounter)};

// Of data and replies. A rank uses each tag once.
constexpr MatchKey KeyOf(ProcessId client, int64_t tag) {
  return {Context::Make(client, kFileCounter), tag + 1};
}

}  // namespace mpid::ops::io
