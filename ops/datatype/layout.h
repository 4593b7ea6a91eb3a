// A datatype compiled to loops, and the ways to walk it.
//
// A layout is one position-independent block, so it can live in the segment and be copied to
// another node as bytes. It repeats without end, an extent apart, and so maps every position of a
// packed stream to a displacement from an origin. Finding a position takes a division or a binary
// search at each level of nesting. Address sums wrap, so the origin may be MPI_BOTTOM.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace mpid::ops {

// Items of one form, a stride apart. Whoever refers to the loop knows where it ends.
struct Loop {
  uint64_t displacement = 0;  // Of the first item.
  uint64_t stride = 0;
  uint64_t item_bytes = 0;
  uint64_t table = 0;  // Where in the block the item is described. 0: the item is one run.
};

// The start of the block; its tables follow (table.h). CompiledLayout makes one (compile.h).
struct Layout {
  // Packed bytes of one element.
  uint64_t size() const { return root.item_bytes; }
  int64_t extent() const { return static_cast<int64_t>(root.stride); }
  // The first element's data lies in [true_lower, true_upper).
  int64_t true_lower() const { return data_lower; }
  int64_t true_upper() const { return data_upper; }
  // Of the whole block. A multiple of 8, which is also the alignment that it needs.
  uint64_t byte_size() const { return block_bytes; }

  Loop root;
  int64_t data_lower = 0;
  int64_t data_upper = 0;
  uint64_t block_bytes = 0;
};

// Whether bytes that may be anything are a layout that has data and can be walked. They are
// aligned.
bool IsWellFormedLayout(std::span<const std::byte> block);

// Copies positions [offset, offset + bytes) of the packed stream to `out`.
void Pack(const Layout& layout, const std::byte* origin, uint64_t offset, uint64_t bytes,
          std::byte* out);

// The reverse of Pack. It writes nothing into the layout's holes.
void Unpack(const Layout& layout, std::byte* origin, uint64_t offset, uint64_t bytes,
            const std::byte* in);

struct Piece {
  int64_t displacement = 0;
  uint64_t bytes = 0;
};

// Lists the runs of memory behind a packed stream, in the stream's order. Its only state is the
// offset, so it can be dropped and made again in another process.
class Cursor {
 public:
  Cursor(const Layout& layout, uint64_t offset) : layout_(&layout), offset_(offset) {}

  // Fills `pieces` with the next runs, up to `max_bytes` in all, and returns how many it filled.
  // Runs that touch become one piece.
  size_t Next(std::span<Piece> pieces, uint64_t max_bytes);

  // The position after the last piece.
  uint64_t offset() const { return offset_; }

 private:
  const Layout* layout_;
  uint64_t offset_;
};

}  // namespace mpid::ops
