// How a rank joins its job: fixed-size packets on a SOCK_SEQPACKET socket to the worker. They are
// plain structs because libmpi links no Protocol Buffers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shm/backing.h"

namespace mpid::proto {

// Changes with anything in this file. Both sides send it first, in every version.
inline constexpr uint32_t kAttachVersion = 3;

// Set for each rank to "COOKIE@SOCKET". The cookie tells the worker which rank is calling.
inline constexpr char kAttachVariable[] = "MPID_ATTACH";
// Makes a worker serve the one process at the other end of its standard input, with no cookie.
inline constexpr char kSingletonFlag[] = "--singleton";
// The same for one of srun's tasks, whose PMI socket the worker gets as that descriptor.
inline constexpr char kPmiFlag[] = "--pmi";
inline constexpr int kPmiDescriptor = 3;
inline constexpr char kPmiVariable[] = "PMI_FD";
// Starts a PMI_FD that is the worker's trap for other MPIs, not a server.
inline constexpr char kPmiTrapMark = '+';

struct RankPacket {
  enum class Kind : uint32_t {
    kAttach,         // `text` is the cookie. Answered by an AttachReply.
    kFinalized,      // `value` says whether an exit is in order from now on.
    kAbort,          // `value` is the code and `text` the reason. Answered by closing the socket.
    kFile,           // Comes with a file to serve, the rank's `value`. Answered by a FileReply.
    kLeaving,        // One of srun's tasks is about to exit. The socket closes when the worker has.
    kStalled,        // A wait has slept for long.
    kReach,          // `text` holds a Reach. Answered by a ReachReply.
    kBallot,         // `number` is a link to an ops::Ballot, which is answered in the segment.
    kWorkerRequest,  // Comes with the two descriptors that proto/worker_request.h describes.
    kLetGo,          // `value` is a world of which the rank has no group any more.
    kGrow,           // The segment is to have `number` bytes. Answered by a number.
    kLease,          // Of `number` bytes of the program's part. Answered by their offset, or by 0.
    kEndLease,       // `number` is that offset.
  };

  uint32_t version = kAttachVersion;
  Kind kind = Kind::kAttach;
  int32_t value = 0;
  uint64_t number = 0;
  std::array<char, 2048> text{};
};

inline constexpr int32_t kAnyTracer = -1;

// Comes with the data plane's descriptors.
struct AttachReply {
  uint32_t version = kAttachVersion;
  std::array<char, 1024> refusal{};  // Empty if the rank is attached.
  uint32_t world = 0;
  bool spawned = false;
  int32_t rank = 0;
  int32_t size = 0;
  int32_t app_number = 0;
  int32_t universe_size = 0;
  // The process that Yama is to let reach the rank's memory, with all that descend from it.
  int32_t tracer = 0;
  int32_t pid = 0;  // The rank's own, as the worker sees it.
  std::array<char, 128> processor_name{};
  std::array<shm::Backing::Key, 2> segment{};
};

struct FileReply {
  int32_t error = 0;  // As errno.
  int32_t file = 0;   // What the node's file server calls it.
};

// Asks where a rank of the job runs, and has it sent a signal.
struct Reach {
  static constexpr int32_t kNoSignal = 0;
  static constexpr int32_t kFlushTrace = -1;

  uint32_t world = 0;
  uint32_t rank = 0;
  int32_t signal = kNoSignal;
};

struct ReachReply {
  int32_t error = 0;  // As errno: ESRCH if it has ended, EXDEV if it is of another job.
  int32_t pid = 0;
};

template <size_t Size>
void SetText(std::array<char, Size>& field, std::string_view text) {
  field[text.copy(field.data(), Size - 1)] = '\0';
}

template <size_t Size>
std::string_view TextOf(const std::array<char, Size>& field) {
  const std::string_view all(field.data(), Size);
  return all.substr(0, all.find('\0'));
}

// An exit status has eight bits. Losing the others must not turn a failure into a success.
constexpr int ExitStatusOfAbort(int code) {
  return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}

}  // namespace mpid::proto
