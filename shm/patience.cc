#include "shm/patience.h"

#include <algorithm>

namespace mpid::shm {

void Patience::ShareCpuWith(uint64_t others) {
  constexpr uint64_t kUsualTurn = 150'000;
  constexpr uint64_t kMostForTurns = 1'000'000;
  slow_yield_.store(kSlowYield + std::min(others * kUsualTurn, kMostForTurns),
                    std::memory_order_relaxed);
}

Patience::Yields& Patience::Yields::OfThisThread() {
  thread_local Yields yields;
  return yields;
}

}  // namespace mpid::shm
