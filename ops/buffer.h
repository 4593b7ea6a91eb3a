// A description of typed memory that means the same in every process of the node.
#pragma once

#include <cstddef>
#include <cstdint>

#include "shm/ref.h"

namespace mpid::ops {

struct Layout;

enum class Space : uint8_t {
  kRank,     // `address` is an address in the rank that owns the operation.
  kSegment,  // `address` is an offset in the segment, which every process reaches directly.
};

struct Buffer {
  static Buffer InRank(const void* origin, uint64_t bytes, shm::Ref<const Layout> layout = {}) {
    return {reinterpret_cast<uintptr_t>(origin), bytes, layout, Space::kRank};
  }
  static Buffer InSegment(const void* origin, uint64_t bytes, shm::Ref<const Layout> layout = {}) {
    return {reinterpret_cast<uintptr_t>(origin) - reinterpret_cast<uintptr_t>(shm::segment_base),
            bytes, layout, Space::kSegment};
  }

  // Usable in the owning rank, and for Space::kSegment everywhere.
  std::byte* origin() const {
    const uintptr_t base =
        space == Space::kSegment ? reinterpret_cast<uintptr_t>(shm::segment_base) : 0;
    return reinterpret_cast<std::byte*>(base + address);  // NOLINT(performance-no-int-to-ptr)
  }

  uint64_t address = 0;  // Of displacement 0 of the first element. Sums wrap, for MPI_BOTTOM.
  uint64_t bytes = 0;    // Of data, when packed.
  // Null when the data is one run from `address`. Otherwise the layout repeats, an extent apart,
  // until it has given `bytes`.
  shm::Ref<const Layout> layout;
  Space space = Space::kRank;
};

}  // namespace mpid::ops
