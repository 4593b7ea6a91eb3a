#include "shm/pool.h"

#include <algorithm>
#include <string>

#include "shm/segment.h"

namespace mpid::shm {

// Entries are relaxed: one that is in use belongs to the owner of its pages.
void Ledger::ReleaseAll() {
  // Pairs with the exchange in Record. An entry lies in its own pages or in older ones.
  for (Ref<Entry> next(newest_.exchange(0, std::memory_order_acquire)); next;) {
    const Ref<std::byte> pages(next->pages.load(std::memory_order_relaxed));
    const uint64_t bytes = next->bytes.load(std::memory_order_relaxed);
    next = next->next;
    if (pages) Segment::Current().Release(pages.get(), bytes);
  }
}

void Ledger::Record(void* room, std::byte* pages, uint64_t bytes) {
  auto* made = new (room) Entry{{}, RefTo(pages).offset(), bytes};
  uint64_t newest = newest_.load(std::memory_order_relaxed);
  do {
    made->next = Ref<Entry>(newest);
  } while (!newest_.compare_exchange_weak(newest, RefTo(made).offset(), std::memory_order_release,
                                          std::memory_order_relaxed));
}

bool Ledger::RecordInFreeEntry(std::byte* pages, uint64_t bytes) {
  for (Ref<Entry> entry = newest(); entry; entry = entry->next) {
    uint64_t none = 0;
    // Pairs with the last store in Forget.
    if (entry->bytes.compare_exchange_strong(none, bytes, std::memory_order_acquire)) {
      entry->pages.store(RefTo(pages).offset(), std::memory_order_relaxed);
      return true;
    }
  }
  return false;
}

void Ledger::Forget(std::byte* pages) {
  for (Ref<Entry> entry = newest(); entry; entry = entry->next) {
    if (entry->pages.load(std::memory_order_relaxed) != RefTo(pages).offset()) continue;
    entry->pages.store(0, std::memory_order_relaxed);
    return entry->bytes.store(0, std::memory_order_release);  // Pairs with RecordInFreeEntry.
  }
}

std::byte* Pool::Claim(uint64_t bytes) {
  try {
    return Segment::Current().Claim(bytes);
  } catch (const SegmentError&) {
    if (!large_) throw;
  }
  KeepLargeUpTo(0);
  return Segment::Current().Claim(bytes);
}

void* Pool::AllocateSlowly(uint64_t bytes) {
  if (bytes > kLargestSmall) return AllocateLarge(bytes);
  const uint64_t size = BlockSize(bytes);
  if (size > spare_bytes_) {
    // Claims grow with the pool, so that an idle rank stays small and a busy one rarely asks.
    const uint64_t entry = ledger_ ? kCacheLine : 0;
    const uint64_t claim = RoundUp(
        std::max(size + entry, std::clamp(claimed_bytes_ / 2, 2 * kPageSize, kLargestSmall)),
        kPageSize);
    std::byte* pages = Claim(claim);
    while (spare_bytes_ > 0) {
      const uint64_t piece = std::bit_floor(spare_bytes_);
      spare_bytes_ -= piece;
      Free(spare_.get() + spare_bytes_, piece);
    }
    spare_ = RefTo(pages);
    spare_bytes_ = claim - entry;
    if (ledger_) ledger_->Record(pages + spare_bytes_, pages, claim);
    claimed_bytes_ += claim;
  }
  std::byte* block = spare_.get();
  spare_ = RefTo(block + size);
  spare_bytes_ -= size;
  return block;
}

void* Pool::AllocateLarge(uint64_t bytes) {
  static_assert(SizeClass(kLargestSmall) + 1 == kSizeClasses);
  if (bytes > kLargest) {
    throw SegmentError(std::to_string(bytes) + " bytes of shared memory are too many at once");
  }
  const uint64_t size = BlockSize(bytes);
  for (Ref<Block>* place = &large_; *place; place = &(*place)->next) {
    if ((*place)->size == size) return std::exchange(*place, (*place)->next).get();
  }
  if (!ledger_) return Claim(size);
  void* room = Allocate(sizeof(Ledger::Entry));  // First, since either may throw.
  std::byte* pages = Claim(size);
  if (ledger_->RecordInFreeEntry(pages, size)) {
    Free(room, sizeof(Ledger::Entry));
  } else {
    ledger_->Record(room, pages, size);
  }
  return pages;
}

void Pool::FreeLarge(void* memory, uint64_t bytes) {
  Push(large_, memory)->size = BlockSize(bytes);
  KeepLargeUpTo(std::min(kLargeBytesKept, Segment::Current().capacity() / 32));
}

void Pool::KeepLargeUpTo(uint64_t bytes) {
  for (Ref<Block>* place = &large_; *place;) {
    const Block block = **place;
    if (block.size <= bytes) {
      bytes -= block.size;
      place = &(*place)->next;
      continue;
    }
    auto* pages = reinterpret_cast<std::byte*>(std::exchange(*place, block.next).get());
    if (ledger_) ledger_->Forget(pages);
    Segment::Current().Release(pages, block.size);
  }
}

}  // namespace mpid::shm
