// Tells a yield that was lost to a computation from one that passed through other ranks' turns in
// MPI, which may take as long. The ranks that share a CPU check in as they wait and copy, and only
// a long gap between two check-ins shows that something else had it.
#pragma once

#include <atomic>
#include <cstdint>

#include "shm/ref.h"
#include "tuning/tuning.h"

namespace mpid::shm {

// Times are in nanoseconds, by clocks that may differ by a fraction of tuning::kTimeSlice. Relaxed
// throughout: it gives hints, and orders nothing.
class alignas(kCacheLine) CpuWatch {
 public:
  void CheckIn(uint64_t now) {
    if (now >= seen_.load(std::memory_order_relaxed) + tuning::kTimeSlice) {
      gap_ended_.store(now, std::memory_order_relaxed);
    }
    seen_.store(now, std::memory_order_relaxed);
  }

  // For a rank that checked in at about that time.
  bool HadGapSince(uint64_t time) const {
    return gap_ended_.load(std::memory_order_relaxed) > time + tuning::kTimeSlice / 2;
  }

 private:
  std::atomic<uint64_t> seen_{0};
  std::atomic<uint64_t> gap_ended_{0};
};

}  // namespace mpid::shm
