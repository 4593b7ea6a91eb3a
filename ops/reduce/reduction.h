// Names for the predefined reductions and the machine types that they work on.
#pragma once

#include <cstdint>

#include "ops/reduce/float_mode.h"

namespace mpid::ops {

enum class ReduceOp : uint8_t {
  kMax,
  kMin,
  kSum,
  kProd,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kMaxLoc,
  kMinLoc,
  kReplace,
  kNoOp,
};

// Listed in ops/reduce/element.h.
enum class Element : uint8_t;

struct Reduction {
  ReduceOp op{};
  Element element{};
  FloatMode mode{};
};

}  // namespace mpid::ops
