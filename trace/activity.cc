#include "trace/activity.h"

#include <unistd.h>

namespace mpid::trace {

void RecordActivity(Hub& hub, Activity activity, uint64_t began) {
  if (hub.recording_ranks.load(std::memory_order_relaxed) == 0) return;
  const Record record{.kind = Record::Kind::kActivity,
                      .subject = static_cast<uint16_t>(activity),
                      .time = began,
                      .value = shm::MonotonicNanoseconds() - began};
  thread_local Lane* lane = nullptr;
  if (lane == nullptr) {
    shm::Pool pool;
    lane = pool.New<Lane>();
    lane->pid = getpid();
    hub.Add(pool, *lane);
  }
  // Relaxed: it is only shown.
  if (!lane->TryAppend({&record, 1})) lane->dropped.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace mpid::trace
