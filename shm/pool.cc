#include "shm/pool.h"

#include <algorithm>
#include <string>

#include "shm/segment.h"

namespace mpid::shm {

void* Pool::AllocateSlowly(uint64_t bytes) {
  if (bytes > kLargestSmall) return AllocateLarge(bytes);
  const uint64_t size = BlockSize(bytes);
  if (size > spare_bytes_) {
    // Claims grow with the pool, so that an idle rank stays small and a busy one rarely asks.
    const uint64_t claim = RoundUp(
        std::max(size, std::clamp(claimed_bytes_ / 2, 2 * kPageSize, kLargestSmall)), kPageSize);
    std::byte* pages = Segment::Current().Claim(claim);
    while (spare_bytes_ > 0) {
      const uint64_t piece = std::bit_floor(spare_bytes_);
      spare_bytes_ -= piece;
      Free(spare_.get() + spare_bytes_, piece);
    }
    spare_ = RefTo(pages);
    spare_bytes_ = claim;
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
  if (!list) return Segment::Current().Claim(size);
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
