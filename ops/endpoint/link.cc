#include "ops/endpoint/link.h"

#include <algorithm>
#include <span>
#include <utility>

namespace mpid::ops {

LinkTable::Slot& LinkTable::SlotFor(ProcessId peer) const {
  for (uint64_t i = (peer.rank + peer.world) * 0x9e3779b97f4a7c15 >> 32;; ++i) {
    Slot& slot = slots_.get()[i & (capacity_ - 1)];
    if (slot.peer == peer || !slot.link) [[likely]] {
      return slot;
    }
  }
}

[[gnu::hot, gnu::flatten]] Link* LinkTable::Search(ProcessId peer) {
  if (count_ == 0) return nullptr;
  const Slot& slot = SlotFor(peer);
  if (!slot.link) return nullptr;
  latest_ = slot;
  return slot.link.get();
}

void LinkTable::Insert(shm::Pool& pool, Link& link) {
  if (2 * (count_ + 1) > capacity_) {
    const std::span<Slot> old(slots_.get(), capacity_);
    const uint64_t capacity = std::max<uint64_t>(8, 2 * capacity_);
    slots_ = shm::RefTo(pool.NewArray<Slot>(capacity));
    capacity_ = capacity;
    for (const Slot& slot : old) {
      if (slot.link) SlotFor(slot.peer) = slot;
    }
    if (!old.empty()) pool.DeleteArray(old.data(), old.size());
  }
  SlotFor(link.peer) = {link.peer, shm::RefTo(&link)};
  ++count_;
  link.older = shm::Ref<Link>(newest_.load(std::memory_order_relaxed));
  newest_.store(shm::RefTo(&link).offset(), std::memory_order_release);  // Pairs with ForEach.
}

void LinkTable::Erase(ProcessId peer) {
  const shm::Ref<Link> link = SlotFor(peer).link;
  // Relaxed: the only reader without the baton is this thread.
  shm::Ref<Link> newest(newest_.load(std::memory_order_relaxed));
  shm::Ref<Link>* place = &newest;
  while (*place != link) place = &(*place)->older;
  *place = link->older;
  newest_.store(newest.offset(), std::memory_order_relaxed);
  --count_;
  latest_ = {};
  // Those behind it may have passed over its slot, and are placed again.
  auto index = static_cast<uint64_t>(&SlotFor(peer) - slots_.get());
  slots_.get()[index] = {};
  for (;;) {
    const Slot moved = std::exchange(slots_.get()[++index & (capacity_ - 1)], {});
    if (!moved.link) return;
    SlotFor(moved.peer) = moved;
  }
}

}  // namespace mpid::ops
