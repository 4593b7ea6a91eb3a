// How a process waits: it spins, then yields, and then is told to sleep.
#pragma once

#include <sched.h>

#include <cstdint>
#include <ctime>

#include "shm/fence.h"

namespace mpid::shm {

inline uint64_t MonotonicNanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

class Patience {
 public:
  // `crowded`: other processes need this core, so spinning would only keep them from it.
  explicit Patience(bool crowded) : spins_allowed_(crowded ? 0 : kSpins) {}

  // Something happened: start again.
  void Renew() { turns_ = 0; }

  // Pauses, and returns for how many nanoseconds it has been yielding.
  uint64_t Pause() {
    if (turns_ < spins_allowed_) {
      ++turns_;
      Relax();
      return 0;
    }
    sched_yield();
    // The first yield is often the last, so it does without the clock.
    if (++turns_ == spins_allowed_ + 1) return 0;
    const uint64_t now = MonotonicNanoseconds();
    if (turns_ == spins_allowed_ + 2) yielding_since_ = now;
    return now - yielding_since_;
  }

 private:
  static constexpr uint32_t kSpins = 512;  // About 10 µs.

  uint32_t spins_allowed_;
  uint32_t turns_ = 0;
  uint64_t yielding_since_ = 0;
};

}  // namespace mpid::shm
