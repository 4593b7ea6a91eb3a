// The lock on an endpoint, held by whoever advances it: its rank or the worker. The worker only
// tries it, so a rank that stops while holding it blocks nobody. The rank may wait for it, since
// the worker holds it for a bounded slice and then lets the rank go first. Modelled in baton.pml.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>

#include "shm/check.h"

namespace mpid::shm {

class Baton {
 public:
  void TakeAsRank() {
    if (!Try()) [[unlikely]] {
      wanted_.store(true, std::memory_order_relaxed);
      while (!Try()) sched_yield();
      wanted_.store(false, std::memory_order_relaxed);
    }
    CountVisit();
  }
  bool TryAsWorker() { return !wanted() && !held() && Try(); }
  void Release() {
    Assert(held(), "a baton to be held when it is released");
    held_.store(false, std::memory_order_release);  // Pairs with Try.
  }

  // Hints, out of date as soon as they are read.
  bool held() const { return held_.load(std::memory_order_relaxed); }
  bool wanted() const { return wanted_.load(std::memory_order_relaxed); }
  uint32_t visits() const { return visits_.load(std::memory_order_relaxed); }

 private:
  void CountVisit() { visits_.store(visits() + 1, std::memory_order_relaxed); }
  bool Try() { return !held_.exchange(true, std::memory_order_acquire); }  // Pairs with Release.

  std::atomic<bool> held_{false};
  std::atomic<bool> wanted_{false};
  std::atomic<uint32_t> visits_{0};  // How often the rank has taken it.
};

}  // namespace mpid::shm
