#include "shm/pool.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "tuning/tuning.h"

namespace mpid::shm {

void Pool::KeepRun(uint64_t start, uint64_t end) {
  if (start != end) Push(runs_[std::bit_width(end - start)], segment_base + start, end - start);
}

Pool::Block* Pool::TakeRun(uint64_t size) {
  for (Ref<Block>& list : std::span(runs_).subspan(std::bit_width(size))) {
    if (list && list->size >= size) return std::exchange(list, list->next).get();
  }
  return nullptr;
}

std::byte* Pool::AllocatePages(uint64_t bytes) {
  bytes = RoundUp(bytes, kPageSize);
  std::byte* pages = Segment::Current().Claim(bytes, use_);
  if (ledger_) ledger_->Record(pages, bytes, use_);
  return pages;
}

void Pool::Grow(uint64_t size) {
  if (claimed_bytes_ == 0) most_listed_ = Segment::kept_by_pool();
  // Claims grow with the pool, so that an idle rank stays small and a busy one rarely asks.
  const uint64_t slab =
      std::min({claimed_bytes_ / 4, tuning::kLargestSlab, Segment::kept_by_pool()});
  const uint64_t bytes = RoundUp(std::max(size, slab), kPageSize);
  std::byte* pages = AllocatePages(bytes);
  claimed_bytes_ += bytes;
  KeepRun(RefTo(pages).offset(), RefTo(pages).offset() + bytes);
}

void* Pool::AllocateSlowly(uint64_t bytes) {
  static_assert(SizeClass(kLargest) + 1 == kSizeClasses);
  if (bytes > kLargest) {
    throw SegmentError(std::to_string(bytes) + " bytes of shared memory are too many at once");
  }
  const uint64_t size = BlockSize(bytes);
  Block* run = TakeRun(size);
  // A sweep sorts all that is free, so it waits until that is a fair part of the pool.
  if (run == nullptr && listed_bytes_ >= std::max(size, claimed_bytes_ / 8)) {
    Sweep(/*gives_back=*/false);
    run = TakeRun(size);
  }
  for (bool has_given_back = false; run == nullptr; run = TakeRun(size)) {
    try {
      Grow(size);
    } catch (const SegmentError&) {
      if (std::exchange(has_given_back, true)) throw;
      GiveBack();
    }
  }
  const uint64_t start = RefTo(run).offset();
  KeepRun(start + size, start + run->size);
  return run;
}

void Pool::Sweep(bool gives_back) {
  std::vector<std::pair<uint64_t, uint64_t>> found;  // Starts and ends.
  const auto collect = [&found](Ref<Block> list) {
    for (; list; list = list->next) found.emplace_back(list.offset(), list.offset() + list->size);
  };
  try {
    // malloc would hold on to shorter blocks, and they would keep the program's heap from
    // shrinking.
    found.reserve(kPageSize / sizeof found[0]);
    std::ranges::for_each(free_, collect);
    std::ranges::for_each(runs_, collect);
  } catch (const std::bad_alloc&) {
    return;  // Freeing must not fail, and the blocks are still good.
  }
  free_ = {};
  runs_ = {};
  listed_bytes_ = 0;
  most_listed_ = Segment::kept_by_pool();
  std::ranges::sort(found);
  for (auto next = found.begin(); next != found.end();) {
    auto [start, end] = *next;
    while (++next != found.end() && next->first == end) end = next->second;
    Assert(next == found.end() || next->first > end, "free blocks not to overlap");
    const uint64_t first = RoundUp(start, kPageSize);
    const uint64_t last = end / kPageSize * kPageSize;
    const uint64_t pages = last - std::min(first, last);
    if (pages == 0 || (!gives_back && pages <= most_listed_ / 2)) {
      most_listed_ -= pages;
      KeepRun(start, end);
      continue;
    }
    KeepRun(start, first);
    KeepRun(last, end);
    if (ledger_) ledger_->Forget(segment_base + first, pages, use_);
    Segment::Current().Release(segment_base + first, pages, use_);
    claimed_bytes_ -= std::min(claimed_bytes_, pages);
  }
}

}  // namespace mpid::shm
