#pragma once

#include <atomic>
#include <cstdint>

#include "clientlib/runtime/observer.h"

namespace mpid::lib {

// Spans one MPI call. It shows the call to mpictl and, where threads call at once, holds the lock
// that guards all of libmpi's state; waits let go of it. Scopes nest, for callbacks that call MPI.
// It works before the runtime starts too.
class CallScope {
 public:
  // `function` is 1 + the function's place in kFunctionNames.
  explicit CallScope(uint16_t function, bool awaits_rest = true) {
    if (special_) [[unlikely]] {
      Begin(function, awaits_rest);
    }
    // Relaxed: only shown to people.
    outer_ = shown_->load(std::memory_order_relaxed);
    shown_->store(function, std::memory_order_relaxed);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() {
    shown_->store(outer_, std::memory_order_relaxed);
    if (special_) [[unlikely]] {
      End();
    }
  }

  // Lets other threads call while this one waits or runs the program's own code.
  class Released {
   public:
    Released() : depth_(concurrent_ ? UnlockAll() : 0) {}
    Released(const Released&) = delete;
    Released& operator=(const Released&) = delete;
    ~Released() {
      if (depth_ != 0) Relock(depth_);
    }

   private:
    unsigned depth_;
  };

  // Whether calls need no lock, and have no observer and no rest of another call to wait for.
  static bool plain() { return !special_; }
  // The scope of a call for which that holds, and which runs none of the program's code.
  class Plain {
   public:
    explicit Plain(uint16_t function) : outer_(shown_->load(std::memory_order_relaxed)) {
      shown_->store(function, std::memory_order_relaxed);
    }
    Plain(const Plain&) = delete;
    Plain& operator=(const Plain&) = delete;
    ~Plain() { shown_->store(outer_, std::memory_order_relaxed); }

   private:
    uint16_t outer_;
  };

  static bool concurrent() { return concurrent_; }
  // Call it inside a scope.
  static void BecomeConcurrent();
  static Observer* observer() { return observer_; }
  // For good. Call it inside a scope.
  static void BecomeObserved(Observer& observer);
  // The current call returns before its work is over. The next one that `awaits_rest` first runs
  // `rest`, in this one's name. Null takes that back. Not where calls are concurrent.
  static void LeaveRest(void (*rest)());
  // In a forked child: calls are shown to nobody, and take no lock, which a lost thread may hold.
  static void BecomePrivate();
  static void ShowIn(std::atomic<uint16_t>& place);
  // What Released does, for callers that need it in two halves.
  static unsigned UnlockAll();
  static void Relock(unsigned depth);

 private:
  static void Begin(uint16_t function, bool awaits_rest);
  static void End();
  static void Lock();
  static void Unlock();

  static inline bool concurrent_ = false;
  static inline Observer* observer_ = nullptr;
  static inline void (*rest_)() = nullptr;
  static inline uint16_t function_with_rest_ = 0;
  static inline bool special_ = false;  // Any of those, so that one test serves for all.
  static inline std::atomic<uint16_t> unshown_{0};
  static inline std::atomic<uint16_t>* shown_ = &unshown_;
  uint16_t outer_;
};

// The names of all functions, each ended by a zero byte, and an empty name last. The entry points'
// library defines it, and the runtime copies it to where the worker can read it.
extern const char kFunctionNames[];

}  // namespace mpid::lib
