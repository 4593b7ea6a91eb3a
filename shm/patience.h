// How a process waits: it spins, then yields unless a YieldBan forbids that, and then sleeps.
#pragma once

#include <sched.h>
#include <sys/syscall.h>

#include <cstdint>
#include <span>

#include "shm/clock.h"
#include "shm/cpu_watch.h"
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

  // Says that this process takes turns with others that have the same watches, one for each CPU.
  // Before it has other threads that wait.
  static void TakeTurns(std::span<CpuWatch> watches);
  // Tells those others that this thread is still at work in MPI.
  static void CheckIn();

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

    // Not each time: after a context switch, finding the watch takes a thirtieth as long again.
    void CheckInIfDue(uint64_t now) {
      if (now >= next_check_in) CheckIn(now);
    }
    void CheckIn(uint64_t now);

    uint64_t next_check_in = 0;
    RoughClock clock;
    YieldBan ban;
  };

  // Inline, down to the system call: after a context switch, every return is mispredicted.
  [[gnu::always_inline]] uint64_t Yield() {
    Yields& own = Yields::OfThisThread();
    const uint64_t before = own.clock.Now();
    own.CheckInIfDue(before);
    if (own.ban.Forbids(before)) return kExhausted;
    YieldCpu();
    const uint64_t after = own.clock.Now();
    if (after - before >= CpuWatch::kLongGap && WasLost(before, after)) {
      own.ban.NoteSlowYield(before, after);
    } else {
      own.ban.NoteQuickYield();
    }
    return yielded_ += after - before;
  }

  // Whether a long yield went to something other than turns in MPI.
  static bool WasLost(uint64_t began, uint64_t ended);

  uint32_t spins_allowed_;
  uint32_t spins_ = 0;
  uint64_t yielded_ = 0;
};

// Lets another process have the core, unless that has lately proved costly.
inline void GiveWay() { Patience(true).Pause(); }

}  // namespace mpid::shm
