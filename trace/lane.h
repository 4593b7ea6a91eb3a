// Where records wait in the segment until the worker passes them on. Each rank and each thread of
// the worker has a lane: a ring of fixed size with one writer. What a process wrote there outlives
// it, so a trace shows how a rank that was killed spent its last moments.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "shm/pool.h"
#include "shm/ref.h"
#include "trace/record.h"

namespace mpid::trace {

// The worker reads these once their rank has ended.
struct CallTotals {
  uint64_t calls = 0;
  uint64_t nanoseconds = 0;
  uint64_t bytes = 0;
};

struct Lane {
  // All of the records or, if there is no room, none.
  bool TryAppend(std::span<const Record> added);
  // For the reader: all that is there.
  std::string Take();
  bool empty() const {
    // Relaxed: whoever acts on it calls one of the above.
    return taken.load(std::memory_order_relaxed) == written.load(std::memory_order_relaxed);
  }

  bool of_rank = false;  // Or of a thread of the worker.
  uint32_t world = 0;    // Its number in the job.
  uint32_t rank = 0;
  int32_t pid = 0;
  shm::Ref<CallTotals> totals;  // For each function, if the job is profiled.
  uint32_t function_count = 0;
  std::atomic<uint64_t> dropped{0};

  shm::Ref<Record> records;
  uint64_t capacity = 0;
  shm::Ref<Lane> older;
  std::atomic<uint64_t> written{0};
  alignas(shm::kCacheLine) std::atomic<uint64_t> taken{0};
};

// A node's lanes.
struct Hub {
  // Gives `lane` its ring, and shows it to the worker.
  void Add(shm::Pool& pool, Lane& lane);

  uint64_t capacity = 0;  // Of each ring; 0 if the job is only profiled.
  bool profiles = false;
  // While no rank records, neither does the worker. Relaxed everywhere: it guards no data.
  std::atomic<int32_t> recording_ranks{0};
  std::atomic<uint64_t> newest{0};  // A link to a lane.
};

}  // namespace mpid::trace
