// Tells a yield that was lost to a computation from one that passed through other ranks' turns in
// MPI, which may take as long. The ranks that share a CPU check in as they wait and copy, and only
// a long gap between two check-ins shows that something else had it.
#pragma once

#include <atomic>
#include <cstdint>

#include "shm/ref.h"

namespace mpid::shm {

// Times are in nanoseconds, by clocks that may differ by a fraction of kLongGap. Relaxed
// throughout: it gives hints, and orders nothing.
class alignas(kCacheLine) CpuWatch {
 public:
  // A time slice is 2 to 4 ms.
  static constexpr uint64_t kLongGap = 1'000'000;

  void CheckIn(uint64_t now) {
    if (now >= seen_.load(std::memory_order_relaxed) + kLongGap) {
      gap_ended_.store(now, std::memory_order_relaxed);
    }
    seen_.store(now, std::memory_order_relaxed);
  }

  // For a rank that checked in at about that time.
  bool HadGapSince(uint64_t time) const {
    return gap_ended_.load(std::memory_order_relaxed) > time + kLongGap / 2;
  }

 private:
  std::atomic<uint64_t> seen_{0};
  std::atomic<uint64_t> gap_ended_{0};
};

}  // namespace mpid::shm
