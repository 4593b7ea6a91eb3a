// How a process waits: it spins, then yields unless a YieldBan forbids that, and then sleeps.
#pragma once

#include <sched.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdint>

#include "shm/clock.h"
#include "shm/fence.h"
#include "shm/yield_ban.h"

namespace mpid::shm {

[[gnu::always_inline]] inline void YieldCpu() {
#if defined(__x86_64__)
  long call = SYS_sched_yield;
  asm volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
#else
  sched_yield();
#endif
}

// For one wait, or a series of them.
class Patience {
 public:
  static constexpr uint64_t kExhausted = UINT64_MAX;

  // `crowded`: other processes need this core, so spinning would only keep them from it.
  explicit Patience(bool crowded) : spins_allowed_(crowded ? 0 : kSpins) {}

  // Says that so many others of this job take turns with this process on a CPU. A yield passes
  // through all of them, and may take longer before it counts as slow.
  static void ShareCpuWith(uint64_t others);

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
  [[gnu::always_inline]] uint64_t Pause() { return Spin() ? 0 : Yield(); }

 private:
  static constexpr uint32_t kKeenSpins = 256;
  static constexpr uint32_t kSpins = 768;  // About 10 µs.

  struct Yields {
    static Yields& OfThisThread();

    RoughClock clock;
    YieldBan ban;
  };

  // Inline, down to the system call: after a context switch, every return is mispredicted.
  [[gnu::always_inline]] uint64_t Yield() {
    Yields& own = Yields::OfThisThread();
    const uint64_t before = own.clock.Now();
    if (own.ban.Forbids(before)) return kExhausted;
    YieldCpu();
    const uint64_t after = own.clock.Now();
    if (after - before >= slow_yield_.load(std::memory_order_relaxed)) {
      own.ban.NoteSlowYield(before, after);
    } else {
      own.ban.NoteQuickYield();
    }
    return yielded_ += after - before;
  }

  // A time slice is 2 to 4 ms.
  static constexpr uint64_t kSlowYield = 1'000'000;
  static inline std::atomic<uint64_t> slow_yield_{kSlowYield};  // Relaxed: it orders nothing.

  uint32_t spins_allowed_;
  uint32_t spins_ = 0;
  uint64_t yielded_ = 0;
};

// Lets another process have the core, unless that has lately proved costly.
inline void GiveWay() { Patience(true).Pause(); }

}  // namespace mpid::shm
