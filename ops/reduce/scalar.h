// What each predefined operation does to one element. vector.cc must give the same bits.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "ops/reduce/element.h"
#include "ops/reduce/reduction.h"

namespace mpid::ops::scalar {

template <typename T>
concept Integer = std::is_integral_v<T> || std::is_same_v<T, Int128>;
template <typename T>
concept Real = !Integer<T> && !std::is_class_v<T>;
template <typename T>
concept ComplexNumber = requires { T::imaginary; };
template <typename T>
concept Located = requires { T::index; };

template <typename T>
constexpr bool Takes(ReduceOp op) {
  switch (op) {
    case ReduceOp::kMax:
    case ReduceOp::kMin:
      return Integer<T> || Real<T>;
    case ReduceOp::kSum:
    case ReduceOp::kProd:
      return !Located<T>;
    case ReduceOp::kMaxLoc:
    case ReduceOp::kMinLoc:
      return Located<T>;
    case ReduceOp::kReplace:
    case ReduceOp::kNoOp:
      return true;
    default:
      return Integer<T>;
  }
}

template <typename T>
T Load(const std::byte* from) {
  T value;
  if constexpr (Located<T>) {
    value = {Load<decltype(T::value)>(from), Load<decltype(T::index)>(from + offsetof(T, index))};
  } else {
    std::memcpy(&value, from, sizeof(T));
  }
  return value;
}

template <typename T>
void Store(T value, std::byte* to) {
  if constexpr (Located<T>) {
    Store(value.value, to);
    Store(value.index, to + offsetof(T, index));
  } else if constexpr (ComplexNumber<T>) {
    Store(value.real, to);
    Store(value.imaginary, to + offsetof(T, imaginary));
  } else if constexpr (std::is_same_v<T, long double> && LDBL_MANT_DIG == 64) {
    // The x87's format leaves bytes unused. They travel with the value, so they must not vary.
    constexpr size_t kUsed = 10;
    std::memcpy(to, &value, kUsed);
    std::memset(to + kUsed, 0, sizeof(T) - kUsed);
  } else {
    std::memcpy(to, &value, sizeof(T));
  }
}

template <typename T>
void Copy(const std::byte* from, std::byte* to) {
  if constexpr (Located<T>) {
    std::memcpy(to, from, sizeof(T::value));
    std::memcpy(to + offsetof(T, index), from + offsetof(T, index), sizeof(T::index));
  } else {
    std::memcpy(to, from, sizeof(T));
  }
}

template <typename T>
bool IsNan(T value) {
  if constexpr (Real<T>) return value != value;  // NOLINT(misc-redundant-expression)
  return false;
}

// Whether `left` is the one that a maximum, or a minimum, keeps. On a tie it is not.
template <bool kMaximum, typename T>
bool Wins(T left, T right) {
  return (kMaximum ? left > right : left < right) || IsNan(left);
}

template <ReduceOp kOp, Integer T>
T Combine(T left, T right) {
  T result{};
  if constexpr (kOp == ReduceOp::kMax) result = left > right ? left : right;
  if constexpr (kOp == ReduceOp::kMin) result = left < right ? left : right;
  if constexpr (kOp == ReduceOp::kSum) __builtin_add_overflow(left, right, &result);
  if constexpr (kOp == ReduceOp::kProd) __builtin_mul_overflow(left, right, &result);
  if constexpr (kOp == ReduceOp::kLogicalAnd) result = left != 0 && right != 0;
  if constexpr (kOp == ReduceOp::kLogicalOr) result = left != 0 || right != 0;
  if constexpr (kOp == ReduceOp::kLogicalXor) result = (left != 0) != (right != 0);
  if constexpr (kOp == ReduceOp::kBitAnd) result = left & right;
  if constexpr (kOp == ReduceOp::kBitOr) result = left | right;
  if constexpr (kOp == ReduceOp::kBitXor) result = left ^ right;
  return result;
}

template <ReduceOp kOp, Real T>
T Combine(T left, T right) {
  if constexpr (kOp == ReduceOp::kMax || kOp == ReduceOp::kMin) {
    return Wins<kOp == ReduceOp::kMax>(left, right) ? left : right;
  } else {
    // Of two NaNs the processor keeps the first, and the compiler is free to swap them.
    if (IsNan(left)) return left;
    return kOp == ReduceOp::kSum ? left + right : left * right;
  }
}

template <ReduceOp kOp, ComplexNumber T>
T Combine(T left, T right) {
  const auto sum = Combine<ReduceOp::kSum, decltype(T::real)>;
  const auto product = Combine<ReduceOp::kProd, decltype(T::real)>;
  if constexpr (kOp == ReduceOp::kSum) {
    return {sum(left.real, right.real), sum(left.imaginary, right.imaginary)};
  } else {
    return {sum(product(left.real, right.real), -product(left.imaginary, right.imaginary)),
            sum(product(left.real, right.imaginary), product(left.imaginary, right.real))};
  }
}

// MPI 5.0, section 6.9.4: between equal values the lower index wins.
template <ReduceOp kOp, Located T>
T Combine(T left, T right) {
  if (left.value == right.value || (IsNan(left.value) && IsNan(right.value))) {
    return left.index < right.index ? left : right;
  }
  return Wins<kOp == ReduceOp::kMaxLoc>(left.value, right.value) ? left : right;
}

}  // namespace mpid::ops::scalar
