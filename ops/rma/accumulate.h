// Accumulates on memory that is in reach. Whether an element is updated by an atomic instruction
// depends only on its type and address, so everybody who updates it agrees.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/reduce/element.h"
#include "ops/reduce/reduction.h"

namespace mpid::ops {

inline bool IsAtomicAt(const std::byte* address, Element element) {
  const uint64_t extent = ElementExtent(element);
  return extent <= sizeof(uint64_t) && !HasHoles(element) &&
         (reinterpret_cast<uintptr_t>(address) & (extent - 1)) == 0;
}

// In both, target = source (op) target, and `old`, unless it is null, gets what the target was.
// For kNoOp `source` is not read.

// Where IsAtomicAt holds.
void AccumulateAtomically(Reduction reduction, std::byte* target, const std::byte* source,
                          std::byte* old, uint64_t bytes);
// On packed elements that nobody else is updating.
void AccumulatePacked(Reduction reduction, std::byte* target, const std::byte* source,
                      std::byte* old, uint64_t bytes);

// On one element, atomically if IsAtomicAt holds.
void CompareAndSwap(Element element, std::byte* target, const std::byte* desired,
                    const std::byte* expected, std::byte* old);

}  // namespace mpid::ops
