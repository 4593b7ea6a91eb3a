// Highway compiles this file once for each instruction set, by including it again.
#include "ops/reduce/vector.h"

#include <type_traits>

#include "ops/instruction_sets.h"
#include "ops/reduce/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/reduce/vector.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mpid::ops::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

struct Arrays {
  const std::byte* left;
  const std::byte* right;
  std::byte* out;
  uint64_t bytes;
};

// The same bits as scalar::Combine.
template <ReduceOp kOp, typename T, typename Vector>
HWY_INLINE Vector Combine(Vector left, Vector right) {
  if constexpr (std::is_floating_point_v<T>) {
    Vector result = right;
    if constexpr (kOp == ReduceOp::kMax) result = hn::IfThenElse(hn::Gt(left, right), left, right);
    if constexpr (kOp == ReduceOp::kMin) result = hn::IfThenElse(hn::Lt(left, right), left, right);
    if constexpr (kOp == ReduceOp::kSum) result = hn::Add(left, right);
    if constexpr (kOp == ReduceOp::kProd) result = hn::Mul(left, right);
    return hn::IfThenElse(hn::Eq(left, left), result, left);
  } else if constexpr (kOp == ReduceOp::kMax) {
    return hn::Max(left, right);
  } else if constexpr (kOp == ReduceOp::kMin) {
    return hn::Min(left, right);
  } else if constexpr (kOp == ReduceOp::kSum) {
    return hn::Add(left, right);
  } else if constexpr (kOp == ReduceOp::kProd) {
    return hn::Mul(left, right);
  } else if constexpr (kOp == ReduceOp::kBitAnd || kOp == ReduceOp::kLogicalAnd) {
    return hn::And(left, right);
  } else if constexpr (kOp == ReduceOp::kBitOr || kOp == ReduceOp::kLogicalOr) {
    return hn::Or(left, right);
  } else {
    return hn::Xor(left, right);
  }
}

template <typename T, ReduceOp kOp>
uint64_t Apply(Arrays arrays) {
  const hn::ScalableTag<T> tag;
  const uint64_t step = hn::Lanes(tag) * sizeof(T);
  // A complex number is two lanes, and is not split.
  const uint64_t end = arrays.bytes - arrays.bytes % HWY_MAX(step, 2 * sizeof(T));
#pragma GCC unroll 2
  for (uint64_t at = 0; at < end; at += step) {
    auto left = hn::LoadU(tag, reinterpret_cast<const T*>(arrays.left + at));
    auto right = hn::LoadU(tag, reinterpret_cast<const T*>(arrays.right + at));
    if constexpr (kOp >= ReduceOp::kLogicalAnd && kOp <= ReduceOp::kLogicalXor) {
      left = hn::Min(left, hn::Set(tag, 1));
      right = hn::Min(right, hn::Set(tag, 1));
    }
    hn::StoreU(Combine<kOp, T>(left, right), tag, reinterpret_cast<T*>(arrays.out + at));
  }
  return end;
}

template <typename T>
uint64_t ReduceReals(ReduceOp op, Arrays arrays) {
  // clang-format off
  switch (op) {
    case ReduceOp::kMax:  return Apply<T, ReduceOp::kMax>(arrays);
    case ReduceOp::kMin:  return Apply<T, ReduceOp::kMin>(arrays);
    case ReduceOp::kSum:  return Apply<T, ReduceOp::kSum>(arrays);
    case ReduceOp::kProd: return Apply<T, ReduceOp::kProd>(arrays);
    default:              return 0;
  }
  // clang-format on
}

// Only a comparison depends on the sign, and the width means nothing to bits.
template <typename T>
uint64_t ReduceIntegers(ReduceOp op, Arrays arrays) {
  using Unsigned = std::make_unsigned_t<T>;
  if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
    if (op == ReduceOp::kProd) return Apply<Unsigned, ReduceOp::kProd>(arrays);
  }
  // clang-format off
  switch (op) {
    case ReduceOp::kMax:        return Apply<T, ReduceOp::kMax>(arrays);
    case ReduceOp::kMin:        return Apply<T, ReduceOp::kMin>(arrays);
    case ReduceOp::kSum:        return Apply<Unsigned, ReduceOp::kSum>(arrays);
    case ReduceOp::kLogicalAnd: return Apply<Unsigned, ReduceOp::kLogicalAnd>(arrays);
    case ReduceOp::kLogicalOr:  return Apply<Unsigned, ReduceOp::kLogicalOr>(arrays);
    case ReduceOp::kLogicalXor: return Apply<Unsigned, ReduceOp::kLogicalXor>(arrays);
    case ReduceOp::kBitAnd:     return Apply<uint64_t, ReduceOp::kBitAnd>(arrays);
    case ReduceOp::kBitOr:      return Apply<uint64_t, ReduceOp::kBitOr>(arrays);
    case ReduceOp::kBitXor:     return Apply<uint64_t, ReduceOp::kBitXor>(arrays);
    default:                    return 0;
  }
  // clang-format on
}

uint64_t ReduceVectors(Reduction reduction, const std::byte* left, const std::byte* right,
                       std::byte* out, uint64_t bytes) {
  const Arrays arrays{left, right, out, bytes};
  const ReduceOp op = reduction.op;
  const bool sum = op == ReduceOp::kSum;
  // clang-format off
  switch (reduction.element) {
    case Element::kInt8:          return ReduceIntegers<int8_t>(op, arrays);
    case Element::kInt16:         return ReduceIntegers<int16_t>(op, arrays);
    case Element::kInt32:         return ReduceIntegers<int32_t>(op, arrays);
    case Element::kInt64:         return ReduceIntegers<int64_t>(op, arrays);
    case Element::kUint8:         return ReduceIntegers<uint8_t>(op, arrays);
    case Element::kUint16:        return ReduceIntegers<uint16_t>(op, arrays);
    case Element::kUint32:        return ReduceIntegers<uint32_t>(op, arrays);
    case Element::kUint64:        return ReduceIntegers<uint64_t>(op, arrays);
    case Element::kFloat:         return ReduceReals<float>(op, arrays);
    case Element::kDouble:        return ReduceReals<double>(op, arrays);
    case Element::kFloatComplex:  return sum ? ReduceReals<float>(op, arrays) : 0;
    case Element::kDoubleComplex: return sum ? ReduceReals<double>(op, arrays) : 0;
    default:                      return 0;
  }
  // clang-format on
}

}  // namespace
}  // namespace mpid::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mpid::ops {

std::vector<VectorReducer> SupportedVectorReducers() {
  std::vector<VectorReducer> reducers;
#if HWY_TARGETS & HWY_AVX3
  if (HasAvx512()) reducers.push_back(N_AVX3::ReduceVectors);
#endif
#if HWY_TARGETS & HWY_AVX2
  if (HasAvx2()) reducers.push_back(N_AVX2::ReduceVectors);
#endif
  reducers.push_back(HWY_STATIC_DISPATCH(ReduceVectors));
  return reducers;
}

}  // namespace mpid::ops
#endif
