// Lists the pieces of memory that a layout covers.
#include <algorithm>

#include "ops/datatype/layout.h"
#include "ops/datatype/table.h"

namespace mpid::ops {
namespace {

// Each Add returns false once a piece has not fitted.
class PieceList {
 public:
  PieceList(const Layout& layout, std::span<Piece> pieces) : layout_(layout), pieces_(pieces) {}

  bool AddLoop(const Loop& loop, uint64_t base, uint64_t offset, uint64_t bytes) {
    base += loop.displacement;
    if (loop.table == 0 && loop.stride == loop.item_bytes) return AddRun(base + offset, bytes);
    if (offset >= loop.item_bytes) {
      base += offset / loop.item_bytes * loop.stride;
      offset %= loop.item_bytes;
    }
    for (; bytes > 0; base += loop.stride, offset = 0) {
      const uint64_t part = std::min(bytes, loop.item_bytes - offset);
      const bool fitted =
          loop.table == 0 ? AddRun(base + offset, part) : AddItem(loop, base, offset, part);
      if (!fitted) return false;
      bytes -= part;
    }
    return true;
  }

  size_t count() const { return count_; }
  uint64_t bytes() const { return bytes_; }

 private:
  bool AddItem(const Loop& loop, uint64_t base, uint64_t offset, uint64_t bytes) {
    const Table& table = TableOf(layout_, loop);
    switch (table.kind) {
      case Table::Kind::kBlocks:
        return AddBlocks(table.entries<BlockEntry>(), loop.item_bytes / table.count, base, offset,
                         bytes);
      case Table::Kind::kRuns:
        return VisitEntries<RunEntry>(table, offset, bytes,
                                      [&](const RunEntry& run, uint64_t skip, uint64_t part) {
                                        return AddRun(base + run.displacement + skip, part);
                                      });
      case Table::Kind::kLoops:
        break;
    }
    return VisitEntries<LoopEntry>(table, offset, bytes,
                                   [&](const LoopEntry& entry, uint64_t skip, uint64_t part) {
                                     return AddLoop(entry.loop, base, skip, part);
                                   });
  }

  bool AddBlocks(std::span<const BlockEntry> blocks, uint64_t block_bytes, uint64_t base,
                 uint64_t offset, uint64_t bytes) {
    uint64_t skip = offset % block_bytes;
    for (uint64_t index = offset / block_bytes; bytes > 0; ++index, skip = 0) {
      const uint64_t part = std::min(bytes, block_bytes - skip);
      if (!AddRun(base + blocks[index].displacement + skip, part)) return false;
      bytes -= part;
    }
    return true;
  }

  bool AddRun(uint64_t displacement, uint64_t bytes) {
    if (count_ > 0 && displacement == last_end_) {
      pieces_[count_ - 1].bytes += bytes;
    } else if (count_ < pieces_.size()) {
      pieces_[count_++] = {static_cast<int64_t>(displacement), bytes};
    } else {
      return false;
    }
    last_end_ = displacement + bytes;
    bytes_ += bytes;
    return true;
  }

  const Layout& layout_;
  std::span<Piece> pieces_;
  size_t count_ = 0;
  uint64_t bytes_ = 0;
  uint64_t last_end_ = 0;
};

}  // namespace

size_t Cursor::Next(std::span<Piece> pieces, uint64_t max_bytes) {
  if (max_bytes == 0 || layout_->size() == 0) return 0;
  PieceList list(*layout_, pieces);
  list.AddLoop(layout_->root, 0, offset_, max_bytes);
  offset_ += list.bytes();
  return list.count();
}

}  // namespace mpid::ops
