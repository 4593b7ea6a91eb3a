// Whether a rank in daemon mode is waiting inside MPI. The worker may then hand it a rank task that
// it could have done itself, only more slowly. That costs no progress, since the rank does all such
// rank tasks before it leaves.
#pragma once

#include <atomic>
#include <cstdint>

#include "tuning/tuning.h"

namespace mpid::ops {

// Relaxed throughout: it is one word, and the queue of rank tasks orders their contents.
class WaiterCount {
 public:
  // The worker. If true, it must assign the rank one rank task that is `owed`.
  bool TryEngage() {
    uint64_t seen = word_.load(std::memory_order_relaxed);
    do {
      if (seen < kWaiter || seen % kWaiter == kMostOwed) return false;
    } while (!word_.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed));
    return true;
  }

  // A thread of the rank. After Depart, it does rank tasks for as long as it MustStay.
  void Arrive() { word_.fetch_add(kWaiter, std::memory_order_relaxed); }
  void Depart() { word_.fetch_sub(kWaiter, std::memory_order_relaxed); }
  void Pay() { word_.fetch_sub(1, std::memory_order_relaxed); }
  bool MustStay() const {
    const uint64_t word = word_.load(std::memory_order_relaxed);
    return word != 0 && word < kWaiter;
  }

 private:
  static constexpr uint64_t kWaiter = uint64_t{1} << 32;
  // It bounds the data that is staged for a rank that has stopped.
  static constexpr uint64_t kMostOwed = tuning::kMostBorrowedByLink / tuning::kNode.fragment;

  std::atomic<uint64_t> word_{0};  // Waiting threads, and below them the rank tasks that are owed.
};

}  // namespace mpid::ops
