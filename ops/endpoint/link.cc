#include "ops/endpoint/link.h"

#include <algorithm>
#include <span>

namespace mpid::ops {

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

}  // namespace mpid::ops
