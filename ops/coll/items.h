// The program's buffers as collectives see them: arrays of items of a datatype, and the block that
// such an array holds for each rank.
#pragma once

#include <cstdint>

#include "ops/buffer.h"
#include "ops/int_array.h"

namespace mpid::ops::coll {

inline bool SameMemory(const Buffer& a, const Buffer& b) {
  return a.address == b.address && a.space == b.space && a.layout == b.layout;
}

struct Items {
  // A buffer without a layout, as an array of items of `size` bytes.
  static Items Of(const Buffer& flat, uint64_t size) {
    return {{flat.address, size, {}, flat.space}, static_cast<int64_t>(size)};
  }

  uint64_t size() const { return first.bytes; }
  Items From(int64_t index) const {
    Items rest = *this;
    rest.first.address += static_cast<uint64_t>(index) * static_cast<uint64_t>(extent);
    return rest;
  }
  Buffer Take(uint64_t count) const {
    return {first.address, count * first.bytes, first.layout, first.space};
  }
  bool operator==(const Items& other) const { return SameMemory(first, other.first); }

  // It has a layout unless any number of items is one run of bytes.
  Buffer first;
  int64_t extent = 0;
};

// One block for each rank or neighbour.
class Blocks {
 public:
  Blocks() = default;
  // Equal blocks, end to end.
  Blocks(const Items& items, uint64_t count) : items_(items), count_(count) {}
  // As in the v forms.
  Blocks(const Items& items, IntArray counts, IntArray displacements)
      : items_(items), counts_(counts), displacements_(displacements), regular_(false) {}
  // As in the w forms. Only operator[] works on these.
  explicit Blocks(const Buffer* buffers) : buffers_(buffers), regular_(false) {}

  Buffer operator[](int index) const {
    if (buffers_ != nullptr) return buffers_[index];
    return items_.From(Displacement(index)).Take(Count(index));
  }
  bool regular() const { return regular_; }
  const Items& items() const { return items_; }
  uint64_t Count(int index) const {
    return regular_ ? count_ : static_cast<uint64_t>(counts_[index]);
  }
  int64_t Displacement(int index) const {
    return regular_ ? index * static_cast<int64_t>(count_) : displacements_[index];
  }
  // Of regular blocks: from `first` up to `end`, as one buffer.
  Buffer Run(int first, int end) const {
    return items_.From(Displacement(first)).Take(static_cast<uint64_t>(end - first) * count_);
  }

 private:
  Items items_;
  uint64_t count_ = 0;
  IntArray counts_;
  IntArray displacements_;
  const Buffer* buffers_ = nullptr;
  bool regular_ = true;
};

}  // namespace mpid::ops::coll
