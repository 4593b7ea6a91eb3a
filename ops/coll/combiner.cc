#include "ops/coll/combiner.h"

namespace mpid::ops::coll {

Items Combiner::Scratch(uint64_t count) {
  if (!operation_.is_user()) return Items::Of(builder_.Scratch(Bytes(count)), Bytes(1));

  // Extents and bounds may be negative. The origin stays aligned, as the program's function
  // expects.
  const int64_t last = count == 0 ? 0 : static_cast<int64_t>(count - 1) * shape_.extent;
  const uint64_t low =
      static_cast<uint64_t>(operation_.low + std::min<int64_t>(last, 0)) & ~(shm::kCacheLine - 1);
  const auto high = static_cast<uint64_t>(operation_.high + std::max<int64_t>(last, 0));
  Items items = shape_;
  items.first.address =
      builder_.Scratch(high - low).address - low + static_cast<uint64_t>(operation_.data_offset);
  items.first.space = Space::kSegment;
  return items;
}

Items Combiner::Stage(const Items& input, uint64_t count) {
  const Items copy = Scratch(count);
  builder_.Copy(input.Take(count), Elements(copy, count));
  return copy;
}

Buffer Combiner::Elements(const Items& working, uint64_t count) const {
  if (!staged_) return working.Take(count);
  return {working.first.address, count * shape_.size(), operation_.element_layout,
          working.first.space};
}

void Combiner::Combine(const Items& left, const Items& right, uint64_t count) {
  Step& step = builder_.Append(operation_.is_user() ? StepKind::kUserReduce : StepKind::kReduce);
  step.count = count;
  step.source = left.Take(count);
  step.operand = right.Take(count);
  step.target = step.operand;
}

// The program's function always overwrites its right operand.
void Combiner::ReceiveForUser(int peer, Side side, const Items& own, const Items& result,
                              uint64_t count) {
  const bool needs_spare = side == Side::kLeft || own == result;
  if (needs_spare && spare_count_ < count) {
    spare_ = Scratch(count);
    spare_count_ = count;
  }
  const Items& message = needs_spare ? spare_ : result;
  builder_.Receive(peer, message.Take(count));
  if (side == Side::kLeft) {
    builder_.Copy(own.Take(count), result.Take(count));
    builder_.WaitForReceives();
    Combine(message, result, count);
  } else {
    builder_.WaitForReceives();
    Combine(own, message, count);
    builder_.Copy(message.Take(count), result.Take(count));
  }
}

}  // namespace mpid::ops::coll
