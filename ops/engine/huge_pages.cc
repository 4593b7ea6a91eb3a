#include "ops/engine/huge_pages.h"

#include <linux/mman.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

namespace mpid::ops {
namespace {

// Bounds the pause in one call.
constexpr uint64_t kMostAtOnce = 64 << 20;

}  // namespace

HugePages::Range& HugePages::Remember(uint64_t start, uint64_t end) {
  for (Range& range : ranges_) {
    if (range.start == start && range.end == end) return range;
  }
  return ranges_[oldest_++ % ranges_.size()] = {start, end};
}

void HugePages::NoteUse(const Buffer& buffer) {
  if (!allowed_ || buffer.layout || buffer.space != Space::kRank) return;
  const uint64_t start = shm::RoundUp(buffer.address, kPage);
  const uint64_t end = (buffer.address + buffer.bytes) / kPage * kPage;
  if (start >= end) return;
  Range& range = Remember(start, end);
  const uint64_t bytes = std::min(end - start - range.moved, kMostAtOnce);
  if (++range.uses < kUsesBeforeMove || bytes == 0) return;
  // Other failures concern only this range. After this one, each try would compact memory in vain.
  if (madvise(Buffer{start + range.moved}.origin(), bytes, MADV_COLLAPSE) != 0 && errno == ENOMEM) {
    allowed_ = false;
  }
  range.moved += bytes;
}

}  // namespace mpid::ops
