#include "shm/ledger.h"

#include <utility>

namespace mpid::shm {

void Ledger::Open() {
  for (Ref<std::byte>& map : maps_) {
    if (!map) map = RefTo(Segment::Current().ClaimPageMap());
  }
}

PageMap Ledger::MapFor(Use use) const {
  return {Ref<std::atomic<uint64_t>>(maps_[static_cast<size_t>(use)].offset()).get(),
          Segment::Current().capacity() / kPageSize};
}

void Ledger::Record(const std::byte* pages, uint64_t bytes, Use use) const {
  Check(MapFor(use).TryTake(RefTo(pages).offset() / kPageSize, bytes / kPageSize),
        "new pages not to be in a ledger");
}

void Ledger::Forget(const std::byte* pages, uint64_t bytes, Use use) const {
  MapFor(use).Give(RefTo(pages).offset() / kPageSize, bytes / kPageSize);
}

void Ledger::ReleaseAll() {
  const Segment& segment = Segment::Current();
  const uint64_t pages = segment.size() / kPageSize;
  for (const Use use : {Use::kEngine, Use::kProgram}) {
    Ref<std::byte>& memory = maps_[static_cast<size_t>(use)];
    if (!memory) continue;
    const PageMap map = MapFor(use);
    for (uint64_t first = map.Find(/*used=*/true, 0, pages); first != pages;) {
      const uint64_t end = map.Find(/*used=*/false, first, pages);
      segment.Release(segment_base + first * kPageSize, (end - first) * kPageSize, use);
      first = map.Find(/*used=*/true, end, pages);
    }
    segment.Release(std::exchange(memory, {}).get(), segment.page_map_bytes(), Use::kEngine);
  }
}

}  // namespace mpid::shm
