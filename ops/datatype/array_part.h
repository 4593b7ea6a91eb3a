// Parts of a multi-dimensional array: what subarray and darray types select.
#pragma once

#include <cstdint>
#include <span>

#include "ops/datatype/type_map.h"

namespace mpid::ops {

// Of the indices below `size`: `block` of them from `start`, and again every `period`.
struct AxisPart {
  int64_t size = 0;
  int64_t start = 0;
  int64_t block = 0;
  int64_t period = 0;  // 0: only once.
};

// The axis whose index varies fastest comes first. The result's bounds are the whole array's.
TypeMap ArrayPart(const TypeMap& element, std::span<const AxisPart> axes);

}  // namespace mpid::ops
