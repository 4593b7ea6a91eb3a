#include "shm/patience.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "shm/yield_ban.h"

namespace mpid::shm {
namespace {

// A time slice is 2 to 4 ms.
constexpr uint64_t kSlowYield = 1'000'000;
constexpr uint64_t kUsualTurn = 150'000;
constexpr uint64_t kMostForTurns = 1'000'000;

thread_local YieldBan ban;
std::atomic<uint64_t> slow_yield{kSlowYield};  // Relaxed: it orders nothing.

}  // namespace

void ShareCpuWith(uint64_t others) {
  slow_yield.store(kSlowYield + std::min(others * kUsualTurn, kMostForTurns),
                   std::memory_order_relaxed);
}

uint64_t Patience::Yield() {
  YieldBan& own = ban;
  const uint64_t before = MonotonicNanoseconds();
  if (own.Forbids(before)) return kExhausted;
  sched_yield();
  const uint64_t after = MonotonicNanoseconds();
  if (after - before >= slow_yield.load(std::memory_order_relaxed)) {
    own.NoteSlowYield(before, after);
  } else {
    own.NoteQuickYield();
  }
  return yielded_ += after - before;
}

}  // namespace mpid::shm
