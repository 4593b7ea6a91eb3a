// Checks a layout's block that has come from another node.
#include <algorithm>
#include <map>

#include "ops/datatype/layout.h"
#include "ops/datatype/table.h"

namespace mpid::ops {
namespace {

// The walks are recursive.
constexpr int kDeepest = 4096;

class Checker {
 public:
  explicit Checker(const Layout& layout) : layout_(layout) {}

  // A table lies before those that refer to it, and so before `limit`. That leaves no cycles.
  bool IsSound(const Loop& loop, uint64_t limit, int depth) {
    if (loop.item_bytes == 0) return false;
    if (loop.table == 0) return true;
    if (depth > kDeepest || loop.table % alignof(Table) != 0 || loop.table < sizeof(Layout) ||
        loop.table > limit - sizeof(Table)) {
      return false;
    }
    const auto [known, is_new] = seen_.try_emplace(loop.table, Use{loop.item_bytes, depth});
    if (!is_new && known->second.item_bytes != loop.item_bytes) return false;
    if (!is_new && depth <= known->second.depth) return true;
    known->second.depth = depth;
    return HasSoundTable(loop, depth);
  }

 private:
  struct Use {
    uint64_t item_bytes;
    int depth;
  };

  template <typename Entry>
  bool HasRoomFor(const Loop& loop) const {
    const uint64_t count = TableOf(layout_, loop).count;
    return count != 0 &&
           count <= (layout_.block_bytes - loop.table - sizeof(Table)) / sizeof(Entry);
  }

  // `is_sound` is given each entry, and its bytes.
  template <typename Entry, typename Predicate>
  bool AddUp(const Loop& loop, Predicate is_sound) const {
    if (!HasRoomFor<Entry>(loop)) return false;
    uint64_t end = 0;
    for (const Entry& entry : TableOf(layout_, loop).entries<Entry>()) {
      if (entry.end <= end || !is_sound(entry, entry.end - end)) return false;
      end = entry.end;
    }
    return end == loop.item_bytes;
  }

  bool HasSoundTable(const Loop& loop, int depth) {
    const Table& table = TableOf(layout_, loop);
    switch (table.kind) {
      case Table::Kind::kBlocks:
        return HasRoomFor<BlockEntry>(loop) && loop.item_bytes % table.count == 0;
      case Table::Kind::kRuns:
        return AddUp<RunEntry>(loop, [](const RunEntry&, uint64_t) { return true; });
      case Table::Kind::kLoops:
        return AddUp<LoopEntry>(loop, [&](const LoopEntry& entry, uint64_t bytes) {
          return IsSound(entry.loop, loop.table, depth + 1) && bytes % entry.loop.item_bytes == 0;
        });
    }
    return false;
  }

  const Layout& layout_;
  std::map<uint64_t, Use> seen_;  // By table.
};

}  // namespace

bool IsWellFormedLayout(std::span<const std::byte> block) {
  if (block.size() < sizeof(Layout)) return false;
  const auto& layout = *reinterpret_cast<const Layout*>(block.data());
  return layout.block_bytes == block.size() &&
         Checker(layout).IsSound(layout.root, block.size(), 0);
}

}  // namespace mpid::ops
