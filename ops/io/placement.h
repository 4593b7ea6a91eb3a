// Where the packed bytes of a view lie in the file, and how they fall into its windows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "ops/datatype/layout.h"
#include "ops/datatype/shape.h"
#include "ops/io/protocol.h"

namespace mpid::ops::io {

// How a type's runs follow each other, from the best case to the worst.
enum class Sequence : uint8_t {
  kAscending,    // Each starts at or after the end of the last.
  kOverlapping,  // None starts before the start of the last.
  kDescending,
};
Sequence SequenceOf(const Shape& shape);

// A file is domains of equal size, dealt to servers in turn. A domain is one or more windows.
struct Tiling {
  uint64_t StartOfWindow(uint64_t offset) const { return offset - offset % domain % window; }
  uint64_t EndOfWindow(uint64_t start) const {
    return start + std::min(window, domain - start % domain);
  }

  uint64_t domain = 0;
  uint64_t window = 0;
};

struct Placement {
  uint64_t OffsetOf(uint64_t position) const;
  // Whether these bytes, of which there is at least one, are known to follow each other in the
  // file.
  bool IsOneRun(uint64_t position, uint64_t bytes) const {
    return ascending && OffsetOf(position + bytes - 1) == OffsetOf(position) + bytes - 1;
  }

  // Calls visit(offset, bytes) for each run of the file, until it returns false.
  template <typename Visit>
  void ForEachRun(uint64_t position, uint64_t bytes, Visit visit) const {
    if (layout == nullptr) {
      visit(displacement + position, bytes);
      return;
    }
    std::array<Piece, 128> pieces;
    for (Cursor cursor(*layout, position); cursor.offset() < position + bytes;) {
      const size_t count = cursor.Next(pieces, position + bytes - cursor.offset());
      for (const Piece& piece : std::span(pieces).first(count)) {
        if (!visit(displacement + static_cast<uint64_t>(piece.displacement), piece.bytes)) return;
      }
    }
  }

  // The first position in [from, to) that lies at `offset` or beyond, or else `to`. The runs
  // ascend.
  uint64_t FirstAtOrAfter(uint64_t offset, uint64_t from, uint64_t to) const;

  // In the order of the view, without their tags.
  std::vector<Span> Cut(uint64_t position, uint64_t bytes, const Tiling& tiling) const;

  uint64_t displacement = 0;
  const Layout* layout = nullptr;  // Null for a view without holes.
  bool ascending = false;          // Known to be, also from one tile to the next.
};

}  // namespace mpid::ops::io
