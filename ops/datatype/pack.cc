// Pack and Unpack: one walk over a layout, compiled for each direction.
#include <algorithm>

#include "ops/datatype/block_copy.h"
#include "ops/datatype/layout.h"
#include "ops/datatype/shuffle.h"
#include "ops/datatype/table.h"

namespace mpid::ops {
namespace {

// Items of a few runs are copied a run at a time across a tile of items, which makes each copy a
// strided one of a fixed length. A tile stays in the first-level cache.
constexpr uint64_t kTileItems = 64;
constexpr uint64_t kFewestTileItems = 4;
constexpr uint64_t kLargestTiledItem = 256;

constexpr uint64_t kLineBytes = 64;
constexpr uint64_t kLongestRow = 1024;

// `base` is an address in typed memory, and `packed` the address of the first packed byte to move.
template <Direction kDirection>
class Mover {
 public:
  explicit Mover(const Layout& layout) : layout_(layout) {}

  void MoveLoop(const Loop& loop, uint64_t base, uint64_t offset, uint64_t bytes,
                uint64_t packed) const {
    base += loop.displacement;
    const uint64_t item = loop.item_bytes;
    if (loop.table == 0 && loop.stride == item) return MoveRun(base + offset, packed, bytes);
    if (offset >= item) {
      base += offset / item * loop.stride;
      offset %= item;
    }
    if (offset > 0) {
      const uint64_t head = std::min(bytes, item - offset);
      MoveInItem(loop, base, offset, head, packed);
      base += loop.stride;
      packed += head;
      bytes -= head;
    }
    if (bytes > item) {
      const uint64_t count = bytes / item;
      MoveItems(loop, base, count, packed);
      base += count * loop.stride;
      packed += count * item;
      bytes -= count * item;
    }
    if (bytes > 0) MoveInItem(loop, base, 0, bytes, packed);
  }

 private:
  static constexpr bool kPacking = kDirection == Direction::kPack;

  static void MoveRun(uint64_t base, uint64_t packed, uint64_t bytes) {
    CopyBlock(kPacking ? packed : base, kPacking ? base : packed, bytes);
  }

  static void MoveStrided(uint64_t base, uint64_t stride, uint64_t packed, uint64_t packed_stride,
                          uint64_t bytes, uint64_t count) {
    if constexpr (kPacking) {
      CopyStrided(packed, packed_stride, base, stride, bytes, count);
    } else {
      CopyStrided(base, stride, packed, packed_stride, bytes, count);
    }
  }

  void MoveItems(const Loop& loop, uint64_t base, uint64_t count, uint64_t packed) const {
    const uint64_t item = loop.item_bytes;
    if (loop.table == 0) {
      if (item > kLineBytes && item <= kLongestRow)
        return MoveRows(base, {count, loop.stride}, item, packed);
      const uint64_t done = MoveByShuffles(kDirection, {base, loop.stride, item, count}, packed);
      return MoveStrided(base + done * loop.stride, loop.stride, packed + done * item, item, item,
                         count - done);
    }
    const Table& table = TableOf(layout_, loop);
    if (const Loop* row = RowOfRuns(table)) {
      const uint64_t runs = item / row->item_bytes;
      return MoveGrid(base + row->displacement, {count, loop.stride}, {runs, row->stride},
                      row->item_bytes, packed);
    }
    const bool tiled = table.kind != Table::Kind::kLoops && item <= kLargestTiledItem;
    while (count > 0) {
      const uint64_t step = tiled && count >= kFewestTileItems ? std::min(count, kTileItems) : 1;
      if (step == 1) {
        MoveInItem(loop, base, 0, item, packed);
      } else {
        MoveTile(loop, table, base, step, packed);
      }
      base += step * loop.stride;
      packed += step * item;
      count -= step;
    }
  }

  // The loop that an item consists of, if that is one of runs that lie too far apart for shuffles.
  static const Loop* RowOfRuns(const Table& table) {
    if (table.kind != Table::Kind::kLoops || table.count != 1) return nullptr;
    const Loop& row = table.entries<LoopEntry>().front().loop;
    return row.table == 0 && row.stride > shuffle::kWidestStride && row.stride != row.item_bytes
               ? &row
               : nullptr;
  }

  struct Axis {
    uint64_t count;
    uint64_t stride;
  };
  // Such as a face of a 3-D array. Its runs tend to miss the cache, so those of the next row are
  // asked for meanwhile.
  static void MoveGrid(uint64_t base, Axis rows, Axis runs, uint64_t bytes, uint64_t packed) {
    WithBlockCopy(bytes, [=](auto copy) mutable {
      for (uint64_t row = 0; row < rows.count; ++row, base += rows.stride) {
        uint64_t typed = base;
        for (uint64_t run = 0; run < runs.count; ++run, typed += runs.stride, packed += bytes) {
          __builtin_prefetch(AtAddress(typed + rows.stride));
          copy(AtAddress(kPacking ? packed : typed), AtAddress(kPacking ? typed : packed));
        }
      }
    });
  }

  // Runs of a few lines are over before the processor's own prefetching has begun.
  static void MoveRows(uint64_t base, Axis rows, uint64_t bytes, uint64_t packed) {
    constexpr uint64_t kRowsAhead = 3;
    for (uint64_t row = 0; row < rows.count; ++row, base += rows.stride, packed += bytes) {
      for (uint64_t at = 0; at < bytes + kLineBytes && row + kRowsAhead < rows.count;
           at += kLineBytes) {
        __builtin_prefetch(AtAddress(base + kRowsAhead * rows.stride + std::min(at, bytes - 1)));
      }
      MoveRun(base, packed, bytes);
    }
  }

  static void MoveTile(const Loop& loop, const Table& table, uint64_t base, uint64_t count,
                       uint64_t packed) {
    const auto move_column = [&](uint64_t displacement, uint64_t bytes) {
      MoveStrided(base + displacement, loop.stride, packed, loop.item_bytes, bytes, count);
      packed += bytes;
    };
    if (table.kind == Table::Kind::kBlocks) {
      const uint64_t block_bytes = loop.item_bytes / table.count;
      for (const BlockEntry& block : table.entries<BlockEntry>()) {
        move_column(block.displacement, block_bytes);
      }
    } else {
      uint64_t start = 0;
      for (const RunEntry& run : table.entries<RunEntry>()) {
        move_column(run.displacement, run.end - start);
        start = run.end;
      }
    }
  }

  void MoveInItem(const Loop& loop, uint64_t base, uint64_t offset, uint64_t bytes,
                  uint64_t packed) const {
    if (loop.table == 0) return MoveRun(base + offset, packed, bytes);
    const Table& table = TableOf(layout_, loop);
    switch (table.kind) {
      case Table::Kind::kBlocks:
        MoveBlocks(table.entries<BlockEntry>().data(), loop.item_bytes / table.count, base, offset,
                   bytes, packed);
        break;
      case Table::Kind::kRuns:
        VisitEntries<RunEntry>(table, offset, bytes,
                               [&](const RunEntry& run, uint64_t skip, uint64_t part) {
                                 MoveRun(base + run.displacement + skip, packed, part);
                                 packed += part;
                                 return true;
                               });
        break;
      case Table::Kind::kLoops:
        VisitEntries<LoopEntry>(table, offset, bytes,
                                [&](const LoopEntry& entry, uint64_t skip, uint64_t part) {
                                  MoveLoop(entry.loop, base, skip, part, packed);
                                  packed += part;
                                  return true;
                                });
        break;
    }
  }

  static void MoveBlocks(const BlockEntry* block, uint64_t block_bytes, uint64_t base,
                         uint64_t offset, uint64_t bytes, uint64_t packed) {
    block += offset / block_bytes;
    if (const uint64_t skip = offset % block_bytes; skip > 0) {
      const uint64_t head = std::min(bytes, block_bytes - skip);
      MoveRun(base + (block++)->displacement + skip, packed, head);
      packed += head;
      bytes -= head;
    }
    WithBlockCopy(block_bytes, [=](auto copy) mutable {
      for (const BlockEntry* end = block + bytes / block_bytes; block != end; ++block) {
        const uint64_t typed = base + block->displacement;
        copy(AtAddress(kPacking ? packed : typed), AtAddress(kPacking ? typed : packed));
        packed += block_bytes;
      }
    });
    if (const uint64_t tail = bytes % block_bytes; tail > 0) {
      MoveRun(base + block[bytes / block_bytes].displacement, packed + bytes - tail, tail);
    }
  }

  const Layout& layout_;
};

}  // namespace

void Pack(const Layout& layout, const std::byte* origin, uint64_t offset, uint64_t bytes,
          std::byte* out) {
  if (bytes == 0) return;
  Mover<Direction::kPack>(layout).MoveLoop(layout.root, reinterpret_cast<uintptr_t>(origin), offset,
                                           bytes, reinterpret_cast<uintptr_t>(out));
}

void Unpack(const Layout& layout, std::byte* origin, uint64_t offset, uint64_t bytes,
            const std::byte* in) {
  if (bytes == 0) return;
  Mover<Direction::kUnpack>(layout).MoveLoop(layout.root, reinterpret_cast<uintptr_t>(origin),
                                             offset, bytes, reinterpret_cast<uintptr_t>(in));
}

}  // namespace mpid::ops
