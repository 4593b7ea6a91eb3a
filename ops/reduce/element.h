// The machine types behind MPI's predefined datatypes.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/reduction.h"

namespace mpid::ops {

enum class Element : uint8_t {
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kInt128,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kHalf,
  kFloat,
  kDouble,
  kLongDouble,
  kQuad,
  kHalfComplex,
  kFloatComplex,
  kDoubleComplex,
  kLongDoubleComplex,
  kQuadComplex,
  // A value and an index, for MPI_MINLOC and MPI_MAXLOC.
  kShortInt,
  kIntInt,
  kLongInt,
  kFloatInt,
  kDoubleInt,
  kLongDoubleInt,
  kFloatFloat,
  kDoubleDouble,
};
inline constexpr size_t kElementCount = static_cast<size_t>(Element::kDoubleDouble) + 1;

using Int128 = __int128;
// IEEE 754 binary16 and binary128: Fortran's REAL*2 and REAL*16.
using Half = _Float16;
#if LDBL_MANT_DIG == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

template <typename Part>
struct Complex {
  Part real;
  Part imaginary;
};

template <typename Value, typename Index>
struct Pair {
  Value value;
  Index index;
};

// Returns visit(std::type_identity<T>()), where T is the element's C++ type.
template <typename Visit>
constexpr auto VisitElement(Element element, Visit visit) {
  using std::type_identity;
  // clang-format off
  switch (element) {
    case Element::kInt8:              return visit(type_identity<int8_t>());
    case Element::kInt16:             return visit(type_identity<int16_t>());
    case Element::kInt32:             return visit(type_identity<int32_t>());
    case Element::kInt64:             return visit(type_identity<int64_t>());
    case Element::kInt128:            return visit(type_identity<Int128>());
    case Element::kUint8:             return visit(type_identity<uint8_t>());
    case Element::kUint16:            return visit(type_identity<uint16_t>());
    case Element::kUint32:            return visit(type_identity<uint32_t>());
    case Element::kUint64:            return visit(type_identity<uint64_t>());
    case Element::kHalf:              return visit(type_identity<Half>());
    case Element::kFloat:             return visit(type_identity<float>());
    case Element::kDouble:            return visit(type_identity<double>());
    case Element::kLongDouble:        return visit(type_identity<long double>());
    case Element::kQuad:              return visit(type_identity<Quad>());
    case Element::kHalfComplex:       return visit(type_identity<Complex<Half>>());
    case Element::kFloatComplex:      return visit(type_identity<Complex<float>>());
    case Element::kDoubleComplex:     return visit(type_identity<Complex<double>>());
    case Element::kLongDoubleComplex: return visit(type_identity<Complex<long double>>());
    case Element::kQuadComplex:       return visit(type_identity<Complex<Quad>>());
    case Element::kShortInt:          return visit(type_identity<Pair<int16_t, int32_t>>());
    case Element::kIntInt:            return visit(type_identity<Pair<int32_t, int32_t>>());
    case Element::kLongInt:           return visit(type_identity<Pair<int64_t, int32_t>>());
    case Element::kFloatInt:          return visit(type_identity<Pair<float, int32_t>>());
    case Element::kDoubleInt:         return visit(type_identity<Pair<double, int32_t>>());
    case Element::kLongDoubleInt:     return visit(type_identity<Pair<long double, int32_t>>());
    case Element::kFloatFloat:        return visit(type_identity<Pair<float, float>>());
    case Element::kDoubleDouble:      break;
  }
  // clang-format on
  return visit(type_identity<Pair<double, double>>());
}

// The distance between elements in an array.
constexpr uint64_t ElementExtent(Element element) {
  return VisitElement(element, []<typename T>(std::type_identity<T>) { return sizeof(T); });
}

constexpr uint64_t ElementAlignment(Element element) {
  return VisitElement(element, []<typename T>(std::type_identity<T>) { return alignof(T); });
}

constexpr uint64_t PackedElementBytes(Element element) {
  return VisitElement(element, []<typename T>(std::type_identity<T>) {
    if constexpr (requires { T::index; }) return sizeof(T::value) + sizeof(T::index);
    return sizeof(T);
  });
}

// Whether an element's extent includes padding that is no part of its packed form.
constexpr bool HasHoles(Element element) {
  return PackedElementBytes(element) != ElementExtent(element);
}

}  // namespace mpid::ops
