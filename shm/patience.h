// How a process waits: it spins, then yields unless a YieldBan forbids that, and then sleeps.
#pragma once

#include <cstdint>
#include <ctime>

#include "shm/fence.h"

namespace mpid::shm {

inline uint64_t MonotonicNanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

// For one wait, or a series of them.
class Patience {
 public:
  static constexpr uint64_t kExhausted = UINT64_MAX;

  // `crowded`: other processes need this core, so spinning would only keep them from it.
  explicit Patience(bool crowded) : spins_allowed_(crowded ? 0 : kSpins) {}

  // Something happened: start again.
  void Renew() {
    spins_ = 0;
    yielded_ = 0;
  }

  // Pauses, if it is still time to spin.
  bool Spin() {
    if (spins_ == spins_allowed_) return false;
    // Relaxing takes as long as a cache line travels, so not while an answer is likeliest.
    if (++spins_ > kKeenSpins) Relax();
    return true;
  }

  // Pauses. Returns for how many nanoseconds it has been yielding, or kExhausted if it should not.
  uint64_t Pause() { return Spin() ? 0 : Yield(); }

 private:
  static constexpr uint32_t kKeenSpins = 256;
  static constexpr uint32_t kSpins = 768;  // About 10 µs.

  uint64_t Yield();

  uint32_t spins_allowed_;
  uint32_t spins_ = 0;
  uint64_t yielded_ = 0;
};

// Says that so many others of this job take turns with this process on a CPU. A yield passes
// through all of them, and may take longer before it counts as slow.
void ShareCpuWith(uint64_t others);

// Lets another process have the core, unless that has lately proved costly.
inline void GiveWay() { Patience(true).Pause(); }

}  // namespace mpid::shm
