#include "ops/rma/window.h"

#include <algorithm>

namespace mpid::ops {

Regions::Region* Regions::After(uint64_t address) const {
  return std::partition_point(regions_.get(), regions_.get() + count_,
                              [address](const Region& region) { return region.start <= address; });
}

bool Regions::Add(shm::Pool& pool, uint64_t address, uint64_t bytes) {
  if (count_ == capacity_) {
    const uint64_t capacity = std::max<uint64_t>(4, 2 * capacity_);
    auto* larger = pool.NewArray<Region>(capacity);
    std::copy_n(regions_.get(), count_, larger);
    if (capacity_ != 0) pool.DeleteArray(regions_.get(), capacity_);
    regions_ = shm::RefTo(larger);
    capacity_ = capacity;
  }
  Region* const end = regions_.get() + count_;
  Region* const place = After(address);
  if (address + bytes < address || (place != regions_.get() && place[-1].end > address) ||
      (place != end && place->start < address + bytes)) {
    return false;
  }
  std::copy_backward(place, end, end + 1);
  *place = {address, address + bytes};
  ++count_;
  return true;
}

bool Regions::Remove(uint64_t address) {
  Region* const after = After(address);
  if (after == regions_.get() || after[-1].start != address) return false;
  std::copy(after, regions_.get() + count_, after - 1);
  --count_;
  return true;
}

void Regions::Clear(shm::Pool& pool) {
  if (capacity_ != 0) pool.DeleteArray(regions_.get(), capacity_);
  *this = {};
}

bool Regions::Cover(uint64_t address, uint64_t bytes) const {
  const uint64_t end = address + bytes;
  while (address < end) {
    const Region* after = After(address);
    if (after == regions_.get() || after[-1].end <= address) return false;
    address = after[-1].end;
  }
  return end >= bytes;
}

}  // namespace mpid::ops
