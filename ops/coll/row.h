// Blocks that lie end to end, so that any range of them is one buffer and travels as one message.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/coll/builder.h"

namespace mpid::ops::coll {

// Where each block starts, in items.
class Cuts {
 public:
  static Cuts Each(uint64_t count) { return {count, 0, nullptr}; }
  // `total` items in `parts` blocks of nearly equal size. Any further blocks are empty.
  static Cuts Even(uint64_t total, int parts) {
    Cuts cuts{total / static_cast<uint64_t>(parts), total % static_cast<uint64_t>(parts), nullptr};
    cuts.parts_ = parts;
    return cuts;
  }
  // Block i has count(i) items.
  template <typename Count>
  static Cuts Listed(Builder& builder, int parts, Count count) {
    auto* starts = builder.ScratchArray<uint64_t>(static_cast<uint64_t>(parts) + 1);
    starts[0] = 0;
    for (int i = 0; i < parts; ++i) starts[i + 1] = starts[i] + count(i);
    return {0, 0, starts};
  }

  // From one block for each position to one for each member of `team`.
  Cuts By(const Team& team) const {
    Cuts cuts = *this;
    cuts.first_ = team.first;
    cuts.bounds_ = team.bounds;
    return cuts;
  }

  int64_t Start(int block) const {
    const auto index = static_cast<uint64_t>(
        std::min(parts_, bounds_ == nullptr ? first_ + block : bounds_[block]));
    return static_cast<int64_t>(starts_ == nullptr ? index * each_ + std::min(index, longer_)
                                                   : starts_[index]);
  }
  uint64_t Count(int first, int end) const {
    return static_cast<uint64_t>(Start(end) - Start(first));
  }
  uint64_t Count(int block) const { return Count(block, block + 1); }

 private:
  Cuts(uint64_t each, uint64_t longer, const uint64_t* starts)
      : each_(each), longer_(longer), starts_(starts) {}

  uint64_t each_;
  uint64_t longer_;  // So many blocks at the start have one item more.
  const uint64_t* starts_;
  int parts_ = INT32_MAX;
  int first_ = 0;
  const int* bounds_ = nullptr;
};

// A rank need not have memory behind the blocks that it never touches.
struct Row {
  Row By(const Team& team) const { return {items, cuts.By(team)}; }
  Items At(int block) const { return items.From(cuts.Start(block)); }
  Buffer Run(int first, int end) const { return At(first).Take(cuts.Count(first, end)); }
  Buffer operator[](int block) const { return Run(block, block + 1); }

  Items items;
  Cuts cuts;
};

// Calls visit(first, end) for `count` blocks from `first` on, round a team: once, or twice where
// they wrap.
template <typename Visit>
void ForEachRun(const Team& team, int first, int count, Visit visit) {
  const int before_wrap = std::min(count, team.size - first);
  visit(first, first + before_wrap);
  if (before_wrap < count) visit(0, count - before_wrap);
}

// The blocks that the program holds for one group, as a row: by position for the local group, by
// rank for the remote one. It is the program's own buffer if that is laid out so, or else scratch.
class LinedUp {
 public:
  enum class Group : uint8_t { kLocal, kRemote };

  LinedUp(Builder& builder, const Blocks& blocks, Group group);

  const Row& row() const { return row_; }
  Buffer all() const { return row_.Run(0, size_); }
  // From the program's buffer to the row.
  void Load() const;
  // From the row to the program's buffer, once the receives so far have ended.
  void Store() const;

 private:
  int RankAt(int index) const {
    return by_position_ ? builder_.comm_layout().RankAt(index) : index;
  }

  Builder& builder_;
  const Blocks& blocks_;
  int size_;
  bool by_position_;
  bool in_scratch_ = false;
  Row row_;
};

}  // namespace mpid::ops::coll
