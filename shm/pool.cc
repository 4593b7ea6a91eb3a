#include "shm/pool.h"

#include <algorithm>
#include <string>

#include "shm/segment.h"

namespace mpid::shm {

void Ledger::ReleaseAll() {
  // Pairs with the exchange in Record. An entry lies in its own pages or in older ones.
  for (Ref<Entry> next(newest_.exchange(0, std::memory_order_acquire)); next;) {
    const Entry entry = *next;
    Segment::Current().Release(entry.pages.get(), entry.bytes);
    next = entry.next;
  }
}

void Pool::Record(void* entry, std::byte* pages, uint64_t bytes) {
  auto* made = new (entry) Ledger::Entry{{}, RefTo(pages), bytes};
  uint64_t newest = ledger_->newest_.load(std::memory_order_relaxed);
  do {
    made->next = Ref<Ledger::Entry>(newest);
  } while (!ledger_->newest_.compare_exchange_weak(
      newest, RefTo(made).offset(), std::memory_order_release, std::memory_order_relaxed));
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
    std::byte* pages = Segment::Current().Claim(claim);
    while (spare_bytes_ > 0) {
      const uint64_t piece = std::bit_floor(spare_bytes_);
      spare_bytes_ -= piece;
      Free(spare_.get() + spare_bytes_, piece);
    }
    spare_ = RefTo(pages);
    spare_bytes_ = claim - entry;
    if (ledger_) Record(pages + spare_bytes_, pages, claim);
    claimed_bytes_ += claim;
  }
  std::byte* block = spare_.get();
  spare_ = RefTo(block + size);
  spare_bytes_ -= size;
  return block;
}

void* Pool::AllocateLarge(uint64_t bytes) {
  static_assert(SizeClass(kLargest) < kSizeClasses);
  if (bytes > kLargest) {
    throw SegmentError(std::to_string(bytes) + " bytes of shared memory are too many at once");
  }
  const uint64_t size = BlockSize(bytes);
  Ref<Block>& list = free_[SizeClass(bytes)];
  if (!list) {
    void* entry = ledger_ ? Allocate(sizeof(Ledger::Entry)) : nullptr;
    std::byte* pages = Segment::Current().Claim(size);
    if (ledger_) Record(entry, pages, size);
    return pages;
  }
  Block* block = list.get();
  if (block->backed) {
    large_bytes_kept_ -= size;
  } else {
    Segment::Current().Back(reinterpret_cast<std::byte*>(block) + kPageSize, size - kPageSize);
  }
  list = block->next;
  return block;
}

void Pool::FreeLarge(void* memory, uint64_t bytes) {
  const uint64_t size = BlockSize(bytes);
  Block* block = Push(free_[SizeClass(bytes)], memory);
  block->backed = large_bytes_kept_ + size <= kLargeBytesKept;
  if (block->backed) {
    large_bytes_kept_ += size;
  } else {
    Segment::Current().Unback(static_cast<std::byte*>(memory) + kPageSize, size - kPageSize);
  }
}

}  // namespace mpid::shm
