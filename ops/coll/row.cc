#include "ops/coll/row.h"

namespace mpid::ops::coll {

LinedUp::LinedUp(Builder& builder, const Blocks& blocks, Group group)
    : builder_(builder),
      blocks_(blocks),
      size_(group == Group::kLocal ? builder.comm_layout().size()
                                   : builder.comm_layout().remote_size()),
      by_position_(group == Group::kLocal && !builder.comm_layout().consecutive()),
      row_{blocks.items(), Cuts::Each(blocks.Count(0))} {
  if (blocks.regular()) {
    in_scratch_ = by_position_;
  } else {
    row_.cuts = Cuts::Listed(builder, size_, [&](int i) { return blocks.Count(RankAt(i)); });
    int64_t offset = 0;
    for (int i = 0; i < size_; ++i) {
      if (row_.cuts.Count(i) == 0) continue;
      const int64_t shift = blocks.Displacement(RankAt(i)) - row_.cuts.Start(i);
      if (row_.cuts.Start(i) == 0) offset = shift;
      in_scratch_ |= shift != offset;
    }
    row_.items = row_.items.From(offset);
  }
  if (in_scratch_) row_.items = Items::Of(builder.Scratch(all().bytes), blocks.items().size());
}

void LinedUp::Load() const {
  if (!in_scratch_) return;
  for (int i = 0; i < size_; ++i) builder_.Copy(blocks_[RankAt(i)], row_[i]);
}

void LinedUp::Store() const {
  if (!in_scratch_) return;
  builder_.WaitForReceives();
  for (int i = 0; i < size_; ++i) builder_.Copy(row_[i], blocks_[RankAt(i)]);
}

}  // namespace mpid::ops::coll
