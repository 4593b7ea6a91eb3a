#include "shm/page_map.h"

#include <algorithm>
#include <bit>

namespace mpid::shm {
namespace {

uint64_t NextWordAfter(uint64_t page) { return (page | 63) + 1; }

// The bits in the word of `page` that stand for it and for the later pages before `end`.
uint64_t Mask(uint64_t page, uint64_t end) {
  const uint64_t count = std::min(end, NextWordAfter(page)) - page;
  return UINT64_MAX >> (64 - count) << page % 64;
}

}  // namespace

uint64_t PageMap::Find(bool used, uint64_t from, uint64_t end) const {
  for (uint64_t page = from; page < end; page = NextWordAfter(page)) {
    const uint64_t word = words_[page / 64].load(std::memory_order_relaxed);  // TryTake decides.
    if (const uint64_t found = (used ? word : ~word) & Mask(page, end); found != 0) {
      return page / 64 * 64 + std::countr_zero(found);
    }
  }
  return end;
}

// All go upwards, so of two that want the same pages one gets its run.
bool PageMap::TryTake(uint64_t first, uint64_t count) const {
  for (uint64_t page = first; page < first + count; page = NextWordAfter(page)) {
    const uint64_t mask = Mask(page, first + count);
    std::atomic<uint64_t>& bits = words_[page / 64];
    uint64_t word = bits.load(std::memory_order_relaxed);
    do {
      if ((word & mask) != 0) {
        Give(first, page - first);
        return false;
      }
      // The exchange pairs with Give.
    } while (!bits.compare_exchange_weak(word, word | mask, std::memory_order_acquire,
                                         std::memory_order_relaxed));
  }
  return true;
}

std::optional<uint64_t> PageMap::Take(uint64_t count) const {
  for (uint64_t from = 0;;) {
    const uint64_t first = Find(/*used=*/false, from, pages_);
    if (count > pages_ - first) return std::nullopt;
    from = Find(/*used=*/true, first, first + count);
    if (from != first + count) continue;
    if (TryTake(first, count)) return first;
    from = first;
  }
}

void PageMap::Give(uint64_t first, uint64_t count) const {
  for (uint64_t page = first; page < first + count; page = NextWordAfter(page)) {
    // Pairs with the exchange in TryTake.
    words_[page / 64].fetch_and(~Mask(page, first + count), std::memory_order_release);
  }
}

}  // namespace mpid::shm
