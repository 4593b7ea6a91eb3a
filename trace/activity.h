// Puts what the worker's threads do on the timeline.
#pragma once

#include <atomic>
#include <cstdint>

#include "shm/wait/patience.h"
#include "trace/lane.h"

namespace mpid::trace {

// Set while the job is traced. Stores release, and pair with the load below.
inline std::atomic<Hub*> worker_hub{nullptr};

// It never waits: without room, the record is counted as dropped.
void RecordActivity(Hub& hub, Activity activity, uint64_t began);

// Calls `work`, which says whether there was any, and returns that.
template <typename Work>
bool Traced(Activity activity, Work work) {
  Hub* hub = worker_hub.load(std::memory_order_acquire);
  const uint64_t began = hub != nullptr ? shm::MonotonicNanoseconds() : 0;
  const bool worked = work();
  if (hub != nullptr && worked) RecordActivity(*hub, activity, began);
  return worked;
}

}  // namespace mpid::trace
