// Accumulates on memory that is in reach. Where several may update an element at once, whether
// that is by an atomic instruction depends only on its type and address, so all of them agree.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/reduce/element.h"
#include "ops/reduce/reduction.h"

namespace mpid::ops {

// For each element, the size of the word that holds it, or 0 if no word does.
inline constexpr auto kAtomicBytes = [] {
  std::array<uint8_t, kElementCount> sizes{};
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto element = static_cast<Element>(i);
    if (ElementExtent(element) <= sizeof(uint64_t) && !HasHoles(element)) {
      sizes[i] = static_cast<uint8_t>(ElementExtent(element));
    }
  }
  return sizes;
}();

inline bool IsAtomicAt(const std::byte* address, Element element) {
  const uintptr_t bytes = kAtomicBytes[static_cast<size_t>(element)];
  return bytes != 0 && (reinterpret_cast<uintptr_t>(address) & (bytes - 1)) == 0;
}

// In these, target = source (op) target, and `old`, unless it is null, gets what the target was.
// For kNoOp `source` is not read.

// Where IsAtomicAt holds.
void AccumulateAtomically(Reduction reduction, std::byte* target, const std::byte* source,
                          std::byte* old, uint64_t bytes);
void AccumulateOneAtomically(Reduction reduction, std::byte* target, const std::byte* source,
                             std::byte* old);
// On packed elements that nobody else is updating.
void AccumulatePacked(Reduction reduction, std::byte* target, const std::byte* source,
                      std::byte* old, uint64_t bytes);

// On one element, atomically if IsAtomicAt holds.
void CompareAndSwap(Element element, std::byte* target, const std::byte* desired,
                    const std::byte* expected, std::byte* old);

}  // namespace mpid::ops
