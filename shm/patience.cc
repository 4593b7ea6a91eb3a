#include "shm/patience.h"

#include <sched.h>

#include <algorithm>

namespace mpid::shm {
namespace {

constexpr uint64_t kSlowYield = 1'000'000;
constexpr uint64_t kShortestBan = 1'000'000;
constexpr uint64_t kLongestBan = 256'000'000;
// A ban is only made longer if fewer yields than this were quick since the last.
constexpr uint32_t kQuickYieldsToForgive = 64;

struct Ban {
  uint64_t until = 0;
  uint64_t length = 0;
  uint32_t quick_yields = 0;
};
thread_local Ban ban;

}  // namespace

uint64_t Patience::Yield() {
  Ban& own = ban;
  const uint64_t before = MonotonicNanoseconds();
  if (before < own.until) return kExhausted;
  sched_yield();
  const uint64_t after = MonotonicNanoseconds();
  if (after - before >= kSlowYield) {
    own.length = std::clamp(4 * own.length, kShortestBan, kLongestBan);
    own.until = after + own.length;
    own.quick_yields = 0;
  } else if (++own.quick_yields == kQuickYieldsToForgive) {
    own.length = 0;
  }
  return yielded_ += after - before;
}

}  // namespace mpid::shm
