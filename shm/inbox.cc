#include "shm/inbox.h"

namespace mpid::shm {

bool Inbox::Empty() {
  Collect();
  for (Ref<Lane> lane = polled_; lane; lane = lane->next_) {
    if (lane->queue.Front() != nullptr) return false;
  }
  return true;
}

void Inbox::List(Lane& lane) {
  // Pairs with the store in Unlist, after which the reader leaves next_ alone.
  if (lane.listed_.exchange(true, std::memory_order_acquire)) return;
  uint64_t top = stack_.load(std::memory_order_relaxed);
  do {
    lane.next_ = Ref<Lane>(top);
    // Pairs with the exchange in TakeStack.
  } while (!stack_.compare_exchange_weak(top, RefTo(&lane).offset(), std::memory_order_release,
                                         std::memory_order_relaxed));
  FullFence();  // Pairs with the one in Doorbell::Arm.
}

void Inbox::TakeStack() {
  // Pairs with the exchange in List.
  for (Ref<Lane> next(stack_.exchange(0, std::memory_order_acquire)); next;) {
    const Ref<Lane> lane = next;
    next = lane->next_;
    lane->next_ = polled_;
    polled_ = lane;
    ++polled_count_;
  }
}

void Inbox::UnlistIdleLanes() {
  for (Ref<Lane>* place = &polled_; *place && polled_count_ > tuning::kLanesPolled;) {
    Lane& lane = **place;
    const Ref<Lane> next = lane.next_;
    if (!lane.recently_used_ && Unlist(lane)) {
      *place = next;
      --polled_count_;
    } else {
      lane.recently_used_ = false;
      place = &lane.next_;
    }
  }
}

// False if the lane stays with the reader after all.
bool Inbox::Unlist(Lane& lane) {
  lane.listed_.store(false, std::memory_order_release);  // Pairs with the exchange in List.
  FullFence();                                           // Pairs with the one in Announce.
  // A writer that saw the lane still listed has left a record. Whoever sets the flag lists it.
  return lane.queue.Front() == nullptr || lane.listed_.exchange(true, std::memory_order_relaxed);
}

}  // namespace mpid::shm
