// Work that only the rank can do: running the program's own code, and reaching buffers that the
// kernel keeps the worker from. The operation stands still until the rank reports it done.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/endpoint/operation.h"
#include "ops/endpoint/troubles.h"
#include "shm/queue.h"
#include "shm/ref.h"

namespace mpid::ops {

enum class RankTaskKind : uint8_t {
  kStore,    // Write the staged bytes to the buffer.
  kCombine,  // Reduce the staged bytes with the step's operand.
  kLoad,     // Read the buffer into the staged bytes.
  kFill,     // The same, for a starved send that its receiver fetches.
  kStep,     // Run the step, from the offset on.
  kAccess,   // Apply the staged record, which came by the link, to a window.
  kNotice,   // Take note of the staged Notice.
};

// The staged bytes follow.
struct alignas(shm::kCacheLine) RankTask {
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }

  RankTaskKind kind{};
  bool owed = false;  // To the rank's WaiterCount.
  shm::Ref<Operation> operation;
  Buffer buffer;
  uint64_t offset = 0;
  uint64_t bytes = 0;  // Staged.
  shm::Ref<const Step> step;
  shm::Ref<const Schedule> schedule;
  shm::Ref<Link> link;
};

inline const Notice& NoticeIn(RankTask& task) { return *reinterpret_cast<Notice*>(task.data()); }

struct RankTaskRecord {
  shm::Record record;
  shm::Ref<RankTask> task;
};

}  // namespace mpid::ops
