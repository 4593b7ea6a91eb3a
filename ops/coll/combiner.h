// Appends the steps that reduce vectors, so that each algorithm is written once for predefined
// operations and the program's own. Operands are never swapped, even for a commutative operation:
// two ranks that combine the same vectors must get the same bits.
//
// Algorithms work on vectors in working form. For a predefined operation that is a plain array of
// elements, and for the program's function it is the program's datatype.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/coll/builder.h"
#include "ops/coll/operation.h"

namespace mpid::ops::coll {

// On which side of the operation a vector from elsewhere stands.
enum class Side : uint8_t { kLeft, kRight };

class Combiner {
 public:
  // `shape` is any array of the program's datatype.
  Combiner(Builder& builder, const Operation& operation, const Items& shape)
      : builder_(builder),
        operation_(operation),
        shape_(shape),
        staged_(!operation.is_user() && (shape.first.layout || operation.element_layout)) {
    builder.SetReduction(operation.reduction, operation.user);
  }

  Builder& builder() const { return builder_; }
  bool commutative() const { return operation_.commutative; }
  // Of a message. It is the same on all ranks.
  uint64_t Bytes(uint64_t count) const {
    return count * (operation_.is_user() ? shape_.size() : operation_.item_bytes);
  }

  Items Scratch(uint64_t count);
  // The program's input in working form.
  Items Load(const Items& input, uint64_t count) { return staged_ ? Stage(input, count) : input; }
  // Where to put a result that is meant for `output`; Store takes it there.
  Items ResultFor(const Items& output, uint64_t count) { return staged_ ? Scratch(count) : output; }
  void Store(const Items& result, const Items& output, uint64_t count) {
    if (result == output) return;
    builder_.WaitForReceives();
    builder_.Copy(Elements(result, count), output.Take(count));
  }

  // result = the peer's message and `own`, combined. It may be the same memory as `own`. The next
  // step waits for it, so the sends that the peer may be waiting for must come before.
  void Receive(int peer, Side side, const Items& own, const Items& result, uint64_t count) {
    if (count == 0) return;
    if (operation_.is_user()) [[unlikely]] {
      ReceiveForUser(peer, side, own, result, count);
      return;
    }
    Step& step = builder_.AppendMessage(StepKind::kReceiveReduce, peer);
    step.swapped = side == Side::kRight;
    step.operand = own.Take(count);
    step.target = result.Take(count);
    builder_.WaitForReceives();
  }
  // right = left (op) right.
  void Combine(const Items& left, const Items& right, uint64_t count);

 private:
  Items Stage(const Items& input, uint64_t count);
  // The data of a working vector, without its holes.
  Buffer Elements(const Items& working, uint64_t count) const;
  void ReceiveForUser(int peer, Side side, const Items& own, const Items& result, uint64_t count);

  Builder& builder_;
  const Operation& operation_;
  const Items& shape_;
  bool staged_;
  // Where messages wait for the program's function.
  Items spare_;
  uint64_t spare_count_ = 0;
};

// The vectors of a member that sends one partial result while it makes the next. They alternate
// between `result` and scratch, so that the last of `rounds` lands in `result`.
class Partials {
 public:
  Partials(Combiner& combiner, const Items& input, const Items& result, uint64_t count, int rounds)
      : combiner_(combiner), current_(input), result_(result), count_(count), rounds_(rounds) {
    const bool overwrites_input = rounds % 2 == 1 && input == result;
    if (rounds > 1 || overwrites_input) other_ = combiner.Scratch(count);
    if (overwrites_input || rounds == 0) {
      current_ = rounds == 0 ? result : other_;
      combiner.builder().Copy(input.Take(count), current_.Take(count));
    }
  }

  Buffer current() const { return current_.Take(count_); }
  // Ends a round.
  void Receive(int peer, Side side) {
    const Items& next = --rounds_ % 2 == 0 ? result_ : other_;
    combiner_.Receive(peer, side, current_, next, count_);
    current_ = next;
    // The next round writes what this one sent.
    if (rounds_ != 0) combiner_.builder().Wait();
  }

 private:
  Combiner& combiner_;
  Items current_;
  const Items& result_;
  Items other_;
  uint64_t count_;
  int rounds_;
};

// Calls reduce(combiner, input, output, count) on one slab of the vectors after another, with the
// same scratch memory.
template <typename Reduce>
void ForEachSlab(Builder& builder, const Operation& operation, const Items& input,
                 const Items& output, uint64_t count, uint64_t slab_bytes, Reduce reduce) {
  const uint64_t bytes = count * input.size();
  if (bytes == 0) return;
  const uint64_t slab = builder.CountInPiece(count, bytes, slab_bytes);
  const Builder::ScratchMark mark = builder.Mark();
  for (uint64_t done = 0; done < count; done += slab) {
    if (done != 0) builder.Rewind(mark);
    Combiner combiner(builder, operation, input);
    const auto start = static_cast<int64_t>(done);
    reduce(combiner, input.From(start), output.From(start), std::min(slab, count - done));
  }
}

}  // namespace mpid::ops::coll
