#include "shm/patience.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

namespace mpid::shm {
namespace {

// A time slice is 2 to 4 ms.
constexpr uint64_t kSlowYield = 1'000'000;
constexpr uint64_t kUsualTurn = 150'000;
constexpr uint64_t kMostForTurns = 1'000'000;
constexpr uint64_t kShortestBan = 1'000'000;
constexpr uint64_t kLongestBan = 256'000'000;
// So many quick yields in a row show that whatever computed has stopped.
constexpr uint32_t kQuickYieldsToForgive = 64;

struct Ban {
  uint64_t until = 0;
  uint64_t slow_since = 0;  // The start of a run of slow yields with no long gap in it.
  uint32_t quick_yields = 0;
};
thread_local Ban ban;
std::atomic<uint64_t> slow_yield{kSlowYield};  // Relaxed: it orders nothing.

}  // namespace

void ShareCpuWith(uint64_t others) {
  slow_yield.store(kSlowYield + std::min(others * kUsualTurn, kMostForTurns),
                   std::memory_order_relaxed);
}

uint64_t Patience::Yield() {
  Ban& own = ban;
  const uint64_t before = MonotonicNanoseconds();
  if (before < own.until) return kExhausted;
  sched_yield();
  const uint64_t after = MonotonicNanoseconds();
  if (after - before >= slow_yield.load(std::memory_order_relaxed)) {
    if (before - own.until > own.until - own.slow_since) own.slow_since = before;
    own.until = after + std::clamp((after - own.slow_since) / 2, kShortestBan, kLongestBan);
    own.quick_yields = 0;
  } else if (++own.quick_yields == kQuickYieldsToForgive) {
    own = {};
  }
  return yielded_ += after - before;
}

}  // namespace mpid::shm
