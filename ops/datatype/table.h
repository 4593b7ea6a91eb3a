// The tables inside a layout's block. A table describes one item of a loop, by entries in the order
// of the packed stream. For three elements of {double; 4 ints, 8 bytes apart}:
//
//   Layout  root: stride = extent, 24 bytes an item, table ──┐
//   Table   kLoops, 2 entries  ◄─────────────────────────────┘
//           displacement 0, 8 bytes an item,           ends at 8
//           displacement 8, 4 bytes an item, stride 8, ends at 24
//
// Loops may share a table. Displacements and strides are unsigned so that their sums wrap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/datatype/layout.h"

namespace mpid::ops {

// `end` is the position after the entry in the item's packed bytes.
struct BlockEntry {
  uint64_t displacement;
};
struct RunEntry {
  uint64_t displacement;
  uint64_t end;
};
struct LoopEntry {
  Loop loop;
  uint64_t end;
};

struct Table {
  enum class Kind : uint64_t {
    kBlocks,  // Runs of one length: BlockEntry.
    kRuns,    // RunEntry.
    kLoops,   // LoopEntry.
  };

  template <typename Entry>
  std::span<const Entry> entries() const {
    return {reinterpret_cast<const Entry*>(this + 1), count};
  }

  Kind kind;
  uint64_t count;
};

inline const Table& TableOf(const Layout& layout, const Loop& loop) {
  return *reinterpret_cast<const Table*>(reinterpret_cast<const std::byte*>(&layout) + loop.table);
}

// Calls visit(entry, offset in the entry, bytes) for the entries that hold an item's packed bytes
// [offset, offset + bytes), until it returns false. Returns whether it never did.
template <typename Entry, typename Visit>
bool VisitEntries(const Table& table, uint64_t offset, uint64_t bytes, Visit visit) {
  const std::span<const Entry> entries = table.entries<Entry>();
  auto entry = entries.begin();
  uint64_t start = 0;
  if (offset >= entry->end) {
    entry = std::partition_point(entry, entries.end(),
                                 [offset](const Entry& other) { return other.end <= offset; });
    start = entry[-1].end;
  }
  for (const uint64_t end = offset + bytes; offset < end; ++entry) {
    const uint64_t stop = std::min(end, entry->end);
    if (!visit(*entry, offset - start, stop - offset)) return false;
    offset = start = stop;
  }
  return true;
}

}  // namespace mpid::ops
