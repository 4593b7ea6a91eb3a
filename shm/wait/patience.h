// How a process waits: it spins, then yields unless a YieldBan forbids that, and then sleeps.
#pragma once

#include <sched.h>
#include <sys/syscall.h>

#include <cstdint>
#include <span>

#include "shm/clock.h"
#include "shm/fence.h"
#include "shm/wait/cpu_watch.h"
#include "shm/wait/yield_ban.h"
#include "tuning/tuning.h"

namespace mpid::shm {

[[gnu::always_inline]] inline void YieldCpu() {
#if defined(__x86_64__)
  long call = SYS_sched_yield;
  asm volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
#else
  sched_yield();
#endif
}

// A process that shares its core does not spin, which would only keep the others from it.
enum class Core : uint8_t { kOwn, kShared };

// For one wait, or a series of them.
class Patience {
 public:
  explicit Patience(Core core) : spins_allowed_(core == Core::kOwn ? tuning::kSpins : 0) {}

  // Says that this process shares cores with others that have the same watches, one for each CPU.
  // Before it has other threads that wait.
  static void ShareCores(std::span<CpuWatch> watches);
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
    if (++spins_ > tuning::kSpins / 3) Relax();
    return true;
  }

  // Pauses. False once it is time to sleep.
  [[gnu::always_inline]] bool Pause() {
    return Spin() || (yielded_ < tuning::kTimeSlice && Yield());
  }
  // Nanoseconds. It is the most that there is if yielding is banned.
  uint64_t yielded() const { return yielded_; }

 private:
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
  [[gnu::always_inline]] bool Yield() {
    Yields& own = Yields::OfThisThread();
    const uint64_t before = own.clock.Now();
    own.CheckInIfDue(before);
    if (own.ban.Forbids(before)) {
      yielded_ = UINT64_MAX;
      return false;
    }
    YieldCpu();
    const uint64_t after = own.clock.Now();
    if (after - before >= tuning::kTimeSlice && WasLost(before, after)) {
      own.ban.NoteSlowYield(before, after);
    } else {
      own.ban.NoteQuickYield();
    }
    yielded_ += after - before;
    return true;
  }

  // Whether a long yield went to something other than turns in MPI.
  static bool WasLost(uint64_t began, uint64_t ended);

  uint32_t spins_allowed_;
  uint32_t spins_ = 0;
  uint64_t yielded_ = 0;
};

// Lets another process have the core, unless that has lately proved costly.
inline void GiveWay() { Patience(Core::kShared).Pause(); }

}  // namespace mpid::shm
