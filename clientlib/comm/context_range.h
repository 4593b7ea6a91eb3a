// Contexts that every member of a communicator knows to be unused, and takes in the same order.
// They let a duplicate get its context with no communication.
//
// A process makes a block of 2^20 from one new context. The communicator that it is for takes the
// first few, and gives a part of the rest to each duplicate, which does the same with its part.
#pragma once

#include <cstdint>

#include "ops/names.h"

namespace mpid::lib {

class ContextRange {
 public:
  // What one communicator needs: its own, and one for each side of an intercommunicator.
  static constexpr uint32_t kPerComm = 4;

  ContextRange() = default;
  // The block of a context that nothing else uses. Any process can work it out.
  static ContextRange BlockOf(ops::Context seed);

  bool empty() const { return size_ == 0; }
  ops::Context operator[](uint32_t index) const {
    return ops::Context::Make(creator_, first_ + index);
  }
  // Removes the part for one duplicate. Not for an empty range.
  ContextRange Take();
  // What is left when a communicator has taken its own.
  ContextRange Rest() const { return {creator_, first_ + kPerComm, size_ - kPerComm, part_}; }

 private:
  ContextRange(ops::ProcessId creator, uint64_t first, uint32_t size, uint32_t part)
      : creator_(creator), first_(first), size_(size), part_(part) {}

  ops::ProcessId creator_;
  uint64_t first_ = 0;
  uint32_t size_ = 0;  // A multiple of kPerComm.
  uint32_t part_ = 0;  // How many Take removes, if as many are left.
};

}  // namespace mpid::lib
