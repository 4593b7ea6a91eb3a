// Many writers, one reader: a queue for each writer, and a way to find those that hold something.
//
// The reader polls a short list of lanes. A writer whose lane is not listed pushes it on a stack,
// from which the reader takes all at once; that is also how a new lane becomes known. So a busy
// pair shares nothing but its records, and polling does not grow with the number of writers. A
// writer that stops at any point holds up its own lane only. Modelled in inbox.pml.
#pragma once

#include <atomic>
#include <cstdint>

#include "shm/fence.h"
#include "shm/queue.h"
#include "shm/ref.h"
#include "tuning/tuning.h"

namespace mpid::shm {

class Lane {
 public:
  Queue queue;

 private:
  friend class Inbox;
  // On the stack or polled, or about to be.
  alignas(kCacheLine) std::atomic<bool> listed_{false};
  bool recently_used_ = false;
  Ref<Lane> next_;
};

class Inbox {
 public:
  // Writer, after publishing in `lane`. A doorbell may be rung next, with no further fence.
  void Announce(Lane& lane) {
    FullFence();  // Pairs with those in Unlist and Doorbell::Arm.
    if (!lane.listed_.load(std::memory_order_relaxed)) [[unlikely]] {
      List(lane);
    }
  }

  // Reader. Calls handle(lane, record) for the oldest record of each lane that has one, and says
  // whether there was any. One at a time, since looking behind a record costs a cache miss that
  // whoever waited for it should not pay; but it goes on in a lane for as long as more(lane) holds.
  template <typename Handle>
  bool Poll(Handle&& handle) {
    return Poll(handle, [](Lane& /*lane*/) { return false; });
  }
  template <typename Handle, typename More>
  bool Poll(Handle&& handle, More more) {
    Collect();
    bool found = false;
    for (Ref<Lane> next = polled_; next;) {
      Lane& lane = *next;
      next = lane.next_;
      if (const Record* record = lane.queue.Front()) {
        do {
          handle(lane, *record);
          lane.queue.Pop(*record);
        } while (more(lane) && (record = lane.queue.Front()) != nullptr);
        found = true;
        if (polled_count_ > tuning::kLanesPolled) lane.recently_used_ = true;
      }
    }
    if (polled_count_ > tuning::kLanesPolled) [[unlikely]] {
      UnlistIdleLanes();
    }
    return found;
  }

  // Reader.
  bool Empty();

  // Reader. Forgets the lanes that `unwanted` accepts, whose writers must have stopped for good.
  template <typename Predicate>
  void Drop(Predicate unwanted) {
    Collect();
    for (Ref<Lane>* place = &polled_; *place;) {
      if (unwanted(**place)) {
        *place = (*place)->next_;
        --polled_count_;
      } else {
        place = &(*place)->next_;
      }
    }
  }

 private:
  void Collect() {
    // Relaxed: TakeStack acquires.
    if (stack_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      TakeStack();
    }
  }
  [[gnu::cold]] void List(Lane& lane);
  [[gnu::cold]] void TakeStack();
  void UnlistIdleLanes();
  static bool Unlist(Lane& lane);

  alignas(kCacheLine) std::atomic<uint64_t> stack_{0};
  alignas(kCacheLine) Ref<Lane> polled_;
  uint32_t polled_count_ = 0;
};

}  // namespace mpid::shm
