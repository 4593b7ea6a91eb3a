// The predefined reductions, on arrays of elements.
//
// A result's bits depend only on its two operands and the mode: not on the instruction set, the
// alignment or the place in the array. Integers wrap. A NaN operand gives a NaN, in a maximum or
// minimum too.
#pragma once

#include <cstdint>

#include "ops/reduce/element.h"
#include "ops/reduce/reduction.h"

namespace mpid::ops {

// Whether the operation means anything for the element. MPI allows less than this.
bool Takes(Element element, ReduceOp op);

// out[i] = left[i] (op) right[i], for a reduction that Takes allows. `out` may equal either input,
// and otherwise overlaps neither. Any alignment will do. The padding of pairs is never touched.
// kReplace gives `left`, and kNoOp gives `right`.
void Reduce(Reduction reduction, const void* left, const void* right, void* out, uint64_t count);

}  // namespace mpid::ops
