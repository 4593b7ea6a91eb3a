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
  next_looked_at_ = {};
  FreeSlotOf(peer);
}

// It goes round all links, a few at each call.
Link* LinkTable::FindIdle(uint32_t world) {
  for (int looks = 0; looks < tuning::kBurst; ++looks) {
    // Relaxed: it changes under the baton.
    if (!next_looked_at_) next_looked_at_ = shm::Ref<Link>(newest_.load(std::memory_order_relaxed));
    Link& link = *std::exchange(next_looked_at_, next_looked_at_->older);
    if (link.peer.world == world && DormantLink::CanStandFor(link)) return &link;
  }
  return nullptr;
}

Link& LinkTable::Make(shm::Pool& pool, ProcessId peer, uint32_t world, uint32_t world_size) {
  Link* link = count_ >= tuning::kLinksKept ? FindIdle(world) : nullptr;
  shm::Ref<DormantLink> dormant(dormant_.load(std::memory_order_relaxed));  // Under the baton.
  if (link == nullptr) {
    link = pool.New<Link>(peer);
    Insert(pool, *link);
  } else {
    if (!dormant) {
      dormant = shm::RefTo(pool.NewArray<DormantLink>(world_size));
      dormant_.store(dormant.offset(), std::memory_order_release);  // Pairs with dormant().
    }
    dormant.get()[link->peer.rank] = DormantLink::Of(*link);
    FreeSlotOf(link->peer);
    *link = {.peer = peer, .older = link->older};
    SlotFor(peer) = {peer, shm::RefTo(link)};
  }
  if (dormant && peer.world == world) std::exchange(dormant.get()[peer.rank], {}).Wake(*link);
  return *link;
}

void LinkTable::FreeSlotOf(ProcessId peer) {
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
