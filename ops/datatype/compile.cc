#include "ops/datatype/compile.h"

#include <algorithm>
#include <unordered_map>

#include "ops/datatype/table.h"

namespace mpid::ops {
namespace {

// An item of up to this many runs lists them, which is quicker to walk than short loops are.
constexpr size_t kMostUnrolledRuns = 16;

using Parts = std::vector<Shape>;

// Appends the runs of `parts`, and returns false if they come to more than `limit`.
bool ListRuns(const Parts& parts, uint64_t base, size_t limit, std::vector<RunEntry>& runs) {
  for (const Shape& part : parts) {
    for (uint64_t item = 0; item < part.count; ++item) {
      const uint64_t displacement = base + part.displacement + item * part.stride;
      if (part.parts) {
        if (!ListRuns(*part.parts, displacement, limit, runs)) return false;
      } else {
        if (runs.size() == limit) return false;
        runs.push_back({displacement, (runs.empty() ? 0 : runs.back().end) + part.item_bytes});
      }
    }
  }
  return true;
}

bool OfOneLength(const std::vector<RunEntry>& runs) {
  uint64_t end = 0;
  return std::all_of(runs.begin(), runs.end(),
                     [&](const RunEntry& run) { return run.end == (end += runs[0].end); });
}

class Compiler {
 public:
  explicit Compiler(std::vector<std::byte>& block) : block_(block) {}

  Loop LoopOf(const Shape& shape) {
    // With the stride of an array, the walks take a single run in one step.
    const uint64_t stride = shape.count == 1 ? shape.item_bytes : shape.stride;
    return {shape.displacement, stride, shape.item_bytes, shape.parts ? TableFor(*shape.parts) : 0};
  }

 private:
  uint64_t TableFor(const Parts& parts) {
    uint64_t& table = tables_[&parts];
    if (table == 0) table = AddTable(parts);
    return table;
  }

  uint64_t AddTable(const Parts& parts) {
    std::vector<RunEntry> runs;
    runs.reserve(parts.size());
    if (!ListRuns(parts, 0, std::max(parts.size(), kMostUnrolledRuns), runs)) {
      std::vector<LoopEntry> loops;
      loops.reserve(parts.size());
      uint64_t end = 0;
      for (const Shape& part : parts) loops.push_back({LoopOf(part), end += part.size()});
      return Write(Table::Kind::kLoops, loops);
    }
    if (runs.size() <= kMostUnrolledRuns || !OfOneLength(runs)) {
      return Write(Table::Kind::kRuns, runs);
    }
    std::vector<BlockEntry> blocks;
    blocks.reserve(runs.size());
    for (const RunEntry& run : runs) blocks.push_back({run.displacement});
    return Write(Table::Kind::kBlocks, blocks);
  }

  template <typename Entry>
  uint64_t Write(Table::Kind kind, const std::vector<Entry>& entries) {
    const Table table{kind, entries.size()};
    const size_t start = block_.size();
    block_.resize(start + sizeof(table) + entries.size() * sizeof(Entry));
    std::memcpy(&block_[start], &table, sizeof(table));
    std::memcpy(&block_[start + sizeof(table)], entries.data(), entries.size() * sizeof(Entry));
    return start;
  }

  std::vector<std::byte>& block_;
  // A type may use another many times over, at many levels: each gets one table.
  std::unordered_map<const Parts*, uint64_t> tables_;
};

}  // namespace

CompiledLayout::CompiledLayout(const TypeMap& map) : block_(sizeof(Layout)) {
  Layout layout{.root = Compiler(block_).LoopOf(map.shape().AsItem()),
                .data_lower = map.true_lower(),
                .data_upper = map.true_upper()};
  layout.root.stride = static_cast<uint64_t>(map.extent());
  layout.block_bytes = block_.size();
  std::memcpy(block_.data(), &layout, sizeof(layout));
}

}  // namespace mpid::ops
