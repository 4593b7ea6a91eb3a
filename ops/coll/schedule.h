// One rank's part in a collective, as a list of steps in the segment. The rank builds it; whoever
// holds the rank's baton runs it, any number of times.
//
// Steps start in order. A copy or reduction ends before the next step starts. Sends and receives
// stay in flight until a step that `waits`, or the end. Messages between two ranks match in the
// order of their steps, and a send may or may not wait for its receive.
#pragma once

#include <cstdint>

#include "ops/buffer.h"
#include "ops/names.h"
#include "ops/reduce/reduction.h"
#include "shm/ref.h"

namespace mpid::ops {

enum class StepKind : uint8_t {
  kSend,     // `source` goes to `destination`.
  kReceive,  // `target` comes from `source_rank`.
  kCopy,     // target = source; their layouts may differ.
  // target = source (op) operand, on contiguous buffers of whole elements. `target` may be the
  // same memory as either.
  kReduce,
  // As kReduce, with a message from `source_rank` in the place of `source`, reduced as it arrives.
  // For elements without holes.
  kReceiveReduce,
  // target = source (op) target, on `count` elements, by the program's own function in the rank.
  kUserReduce,
};

struct Step {
  StepKind kind{};
  bool waits = false;               // Starts only when every earlier step has ended.
  bool waits_for_receives = false;  // Likewise, but earlier sends may still be in flight.
  bool swapped = false;             // kReceiveReduce: target = operand (op) message.
  int32_t source_rank = 0;
  ProcessId destination;  // On a receive, the process that has `source_rank`.
  uint64_t count = 0;
  Buffer target;
  Buffer source;
  Buffer operand;
};

// What kUserReduce calls. Its addresses mean something only in the rank.
struct UserReduction {
  void (*apply)(const void* state, const Buffer& source, const Buffer& target,
                uint64_t count) = nullptr;
  const void* state = nullptr;
};

struct Schedule {
  // Its messages carry this key. `source` is this rank, and the tag is a CollectiveTag.
  MatchKey key;
  Reduction reduction;
  UserReduction user_reduction;
  shm::Ref<Step> steps;
  uint64_t step_count = 0;
};

}  // namespace mpid::ops
