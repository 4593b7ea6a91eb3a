#include "trace/lane.h"

#include <algorithm>

namespace mpid::trace {

bool Lane::TryAppend(std::span<const Record> added) {
  uint64_t end = written.load(std::memory_order_relaxed);
  // Pairs with the store in Take.
  if (end + added.size() - taken.load(std::memory_order_acquire) > capacity) return false;
  for (const Record& record : added) records.get()[end++ % capacity] = record;
  written.store(end, std::memory_order_release);  // Pairs with the load in Take.
  return true;
}

std::string Lane::Take() {
  uint64_t next = taken.load(std::memory_order_relaxed);
  const uint64_t end = std::min(written.load(std::memory_order_acquire), next + capacity);
  std::string bytes;
  while (next < end) {
    const uint64_t count = std::min(end - next, capacity - next % capacity);
    bytes.append(reinterpret_cast<const char*>(records.get() + next % capacity),
                 count * sizeof(Record));
    next += count;
  }
  taken.store(next, std::memory_order_release);
  return bytes;
}

void Hub::Add(shm::Pool& pool, Lane& lane) {
  if (capacity != 0) {
    lane.records = shm::RefTo(static_cast<Record*>(pool.Allocate(capacity * sizeof(Record))));
    lane.capacity = capacity;
  }
  uint64_t older = newest.load(std::memory_order_relaxed);
  do {
    lane.older = shm::Ref<Lane>(older);
    // Pairs with the worker's load.
  } while (!newest.compare_exchange_weak(older, shm::RefTo(&lane).offset(),
                                         std::memory_order_release, std::memory_order_relaxed));
}

}  // namespace mpid::trace
