// Reductions in vector instructions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/reduce/reduction.h"

namespace mpid::ops {

// Reduces as many whole vectors as `bytes` holds, and returns their bytes: a whole number of
// elements, and 0 for a reduction that has no vector form.
using VectorReducer = uint64_t (*)(Reduction reduction, const std::byte* left,
                                   const std::byte* right, std::byte* out, uint64_t bytes);

// One for each instruction set that this processor has, the widest first. Never empty.
std::vector<VectorReducer> SupportedVectorReducers();

}  // namespace mpid::ops
