// The predefined datatypes. Fortran's have gfortran's default sizes.
#include "clientlib/datatype/predefined.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4 && sizeof(long double) == 16);

using enum NamedType;
using ops::Element;
using ops::ReduceOp;

constexpr uint16_t OpSet(std::initializer_list<ReduceOp> members) {
  uint16_t set = 0;
  for (const ReduceOp op : members) set |= 1U << static_cast<int>(op);
  return set;
}

// MPI 5.0, section 6.9.2. Programs also reduce characters, and use logical operations on any
// integer, so those are allowed too.
constexpr uint16_t kComplexOps = OpSet({ReduceOp::kSum, ReduceOp::kProd});
constexpr uint16_t kRealOps = kComplexOps | OpSet({ReduceOp::kMax, ReduceOp::kMin});
constexpr uint16_t kLogicalOps =
    OpSet({ReduceOp::kLogicalAnd, ReduceOp::kLogicalOr, ReduceOp::kLogicalXor});
constexpr uint16_t kByteOps = OpSet({ReduceOp::kBitAnd, ReduceOp::kBitOr, ReduceOp::kBitXor});
constexpr uint16_t kIntegerOps = kRealOps | kLogicalOps | kByteOps;
constexpr uint16_t kPairOps = OpSet({ReduceOp::kMaxLoc, ReduceOp::kMinLoc});

struct BasicType {
  NamedType name;
  const char* text;
  ops::Scalar scalar;
  uint16_t reduce_ops;
};

constexpr BasicType kBasicTypes[] = {
    {kChar, "MPI_CHAR", {Element::kInt8, 1}, kIntegerOps},
    {kSignedChar, "MPI_SIGNED_CHAR", {Element::kInt8, 1}, kIntegerOps},
    {kUnsignedChar, "MPI_UNSIGNED_CHAR", {Element::kUint8, 1}, kIntegerOps},
    {kWchar, "MPI_WCHAR", {Element::kUint32, 2}, 0},
    {kShort, "MPI_SHORT", {Element::kInt16, 2}, kIntegerOps},
    {kUnsignedShort, "MPI_UNSIGNED_SHORT", {Element::kUint16, 2}, kIntegerOps},
    {kInt, "MPI_INT", {Element::kInt32, 4}, kIntegerOps},
    {kUnsigned, "MPI_UNSIGNED", {Element::kUint32, 4}, kIntegerOps},
    {kLong, "MPI_LONG", {Element::kInt64, 4}, kIntegerOps},
    {kUnsignedLong, "MPI_UNSIGNED_LONG", {Element::kUint64, 4}, kIntegerOps},
    {kLongLongInt, "MPI_LONG_LONG_INT", {Element::kInt64, 8}, kIntegerOps},
    {kUnsignedLongLong, "MPI_UNSIGNED_LONG_LONG", {Element::kUint64, 8}, kIntegerOps},
    {kFloat, "MPI_FLOAT", {Element::kFloat, 4}, kRealOps},
    {kDouble, "MPI_DOUBLE", {Element::kDouble, 8}, kRealOps},
    {kLongDouble, "MPI_LONG_DOUBLE", {Element::kLongDouble, 16}, kRealOps},
    {kInt8T, "MPI_INT8_T", {Element::kInt8, 1}, kIntegerOps},
    {kInt16T, "MPI_INT16_T", {Element::kInt16, 2}, kIntegerOps},
    {kInt32T, "MPI_INT32_T", {Element::kInt32, 4}, kIntegerOps},
    {kInt64T, "MPI_INT64_T", {Element::kInt64, 8}, kIntegerOps},
    {kUint8T, "MPI_UINT8_T", {Element::kUint8, 1}, kIntegerOps},
    {kUint16T, "MPI_UINT16_T", {Element::kUint16, 2}, kIntegerOps},
    {kUint32T, "MPI_UINT32_T", {Element::kUint32, 4}, kIntegerOps},
    {kUint64T, "MPI_UINT64_T", {Element::kUint64, 8}, kIntegerOps},
    {kCBool, "MPI_C_BOOL", {Element::kUint8, 1}, kLogicalOps},
    {kCFloatComplex, "MPI_C_COMPLEX", {Element::kFloatComplex, 8}, kComplexOps},
    {kCDoubleComplex, "MPI_C_DOUBLE_COMPLEX", {Element::kDoubleComplex, 16}, kComplexOps},
    {kCLongDoubleComplex,
     "MPI_C_LONG_DOUBLE_COMPLEX",
     {Element::kLongDoubleComplex, 32},
     kComplexOps},
    {kAint, "MPI_AINT", {Element::kInt64, 8}, kIntegerOps},
    {kOffset, "MPI_OFFSET", {Element::kInt64, 8}, kIntegerOps},
    {kCount, "MPI_COUNT", {Element::kInt64, 8}, kIntegerOps},
    {kByte, "MPI_BYTE", {Element::kUint8, 1}, kByteOps},
    {kPacked, "MPI_PACKED", {Element::kUint8, 1}, 0},
    {kLb, "MPI_LB", {Element::kUint8, 0}, 0},
    {kUb, "MPI_UB", {Element::kUint8, 0}, 0},
    {kCxxBool, "MPI_CXX_BOOL", {Element::kUint8, 1}, kLogicalOps},
    {kCxxFloatComplex, "MPI_CXX_FLOAT_COMPLEX", {Element::kFloatComplex, 8}, kComplexOps},
    {kCxxDoubleComplex, "MPI_CXX_DOUBLE_COMPLEX", {Element::kDoubleComplex, 16}, kComplexOps},
    {kCxxLongDoubleComplex,
     "MPI_CXX_LONG_DOUBLE_COMPLEX",
     {Element::kLongDoubleComplex, 32},
     kComplexOps},
    {kCharacter, "MPI_CHARACTER", {Element::kInt8, 1}, kIntegerOps},
    {kInteger, "MPI_INTEGER", {Element::kInt32, 4}, kIntegerOps},
    {kReal, "MPI_REAL", {Element::kFloat, 4}, kRealOps},
    {kLogical, "MPI_LOGICAL", {Element::kInt32, 4}, kLogicalOps},
    {kComplex, "MPI_COMPLEX", {Element::kFloatComplex, 8}, kComplexOps},
    {kDoublePrecision, "MPI_DOUBLE_PRECISION", {Element::kDouble, 8}, kRealOps},
    {kDoubleComplex, "MPI_DOUBLE_COMPLEX", {Element::kDoubleComplex, 16}, kComplexOps},
    {kInteger1, "MPI_INTEGER1", {Element::kInt8, 1}, kIntegerOps},
    {kInteger2, "MPI_INTEGER2", {Element::kInt16, 2}, kIntegerOps},
    {kInteger4, "MPI_INTEGER4", {Element::kInt32, 4}, kIntegerOps},
    {kInteger8, "MPI_INTEGER8", {Element::kInt64, 8}, kIntegerOps},
    {kInteger16, "MPI_INTEGER16", {Element::kInt128, 16}, kIntegerOps},
    {kReal2, "MPI_REAL2", {Element::kHalf, 2}, kRealOps},
    {kReal4, "MPI_REAL4", {Element::kFloat, 4}, kRealOps},
    {kReal8, "MPI_REAL8", {Element::kDouble, 8}, kRealOps},
    {kReal16, "MPI_REAL16", {Element::kQuad, 16}, kRealOps},
    {kComplex4, "MPI_COMPLEX4", {Element::kHalfComplex, 4}, kComplexOps},
    {kComplex8, "MPI_COMPLEX8", {Element::kFloatComplex, 8}, kComplexOps},
    {kComplex16, "MPI_COMPLEX16", {Element::kDoubleComplex, 16}, kComplexOps},
    {kComplex32, "MPI_COMPLEX32", {Element::kQuadComplex, 32}, kComplexOps},
    {kLogical1, "MPI_LOGICAL1", {Element::kInt8, 1}, kLogicalOps},
    {kLogical2, "MPI_LOGICAL2", {Element::kInt16, 2}, kLogicalOps},
    {kLogical4, "MPI_LOGICAL4", {Element::kInt32, 4}, kLogicalOps},
    {kLogical8, "MPI_LOGICAL8", {Element::kInt64, 8}, kLogicalOps},
    {kLogical16, "MPI_LOGICAL16", {Element::kInt128, 16}, kLogicalOps},
    {kCFloat16, "MPIX_C_FLOAT16", {Element::kHalf, 2}, kRealOps},
};

struct PairType {
  NamedType name;
  const char* text;
  Element element;
  NamedType value;
  NamedType index;
};

constexpr PairType kPairTypes[] = {
    {kFloatInt, "MPI_FLOAT_INT", Element::kFloatInt, kFloat, kInt},
    {kDoubleInt, "MPI_DOUBLE_INT", Element::kDoubleInt, kDouble, kInt},
    {kLongInt, "MPI_LONG_INT", Element::kLongInt, kLong, kInt},
    {kShortInt, "MPI_SHORT_INT", Element::kShortInt, kShort, kInt},
    {kLongDoubleInt, "MPI_LONG_DOUBLE_INT", Element::kLongDoubleInt, kLongDouble, kInt},
    {k2Int, "MPI_2INT", Element::kIntInt, kInt, kInt},
    {k2Integer, "MPI_2INTEGER", Element::kIntInt, kInteger, kInteger},
    {k2Real, "MPI_2REAL", Element::kFloatFloat, kReal, kReal},
    {k2DoublePrecision, "MPI_2DOUBLE_PRECISION", Element::kDoubleDouble, kDoublePrecision,
     kDoublePrecision},
};

static_assert(std::size(kBasicTypes) + std::size(kPairTypes) == kNamedTypeCount);

template <typename Row, size_t kRows>
const Row* FindRow(const Row (&rows)[kRows], NamedType name) {
  const Row* row = std::find_if(rows, rows + kRows, [=](const Row& r) { return r.name == name; });
  return row == rows + kRows ? nullptr : row;
}

ops::TypeMap MapOf(const BasicType& basic) {
  if (basic.name == kLb) return ops::TypeMap::LowerMarker();
  if (basic.name == kUb) return ops::TypeMap::UpperMarker();
  return ops::TypeMap::Basic(basic.scalar);
}

ops::TypeMap MapOf(const PairType& pair) {
  const Datatype& value = *Datatype::Named(pair.value);
  const Datatype& index = *Datatype::Named(pair.index);
  ops::TypeMapBuilder builder;
  builder.Append(value.map(), 0);
  builder.Append(index.map(), std::max(value.size(), index.size()));
  return std::move(builder).Finish();
}

// What SELECTED_REAL_KIND and SELECTED_INT_KIND choose from, in their order.
struct RealKind {
  int precision;
  int range;
  NamedType real;
  NamedType complex;
};
constexpr RealKind kRealKinds[] = {
    {FLT_DIG, 37, kReal4, kComplex8},
    {DBL_DIG, 307, kReal8, kComplex16},
    {LDBL_DIG, 4931, kLongDouble, kCLongDoubleComplex},
    {33, 4931, kReal16, kComplex32},
};
constexpr std::pair<int, NamedType> kIntegerKinds[] = {
    {2, kInteger1}, {4, kInteger2}, {9, kInteger4}, {18, kInteger8}, {38, kInteger16}};

// Equal arguments give the same type, which lasts as long as the process.
Datatype& FortranKind(Combiner combiner, const std::vector<int>& arguments, NamedType same) {
  static auto& made = *new std::map<std::pair<Combiner, std::vector<int>>, RefPtr<Datatype>>;
  RefPtr<Datatype>& type = made[{combiner, arguments}];
  if (!type) {
    type = MakeRef<Datatype>(*Datatype::Named(same),
                             Recipe{combiner, {arguments.begin(), arguments.end()}});
  }
  return *type;
}

const RealKind& SelectRealKind(int precision, int range) {
  if (precision == kUndefined && range == kUndefined) {
    Fail(ErrorClass::kArg, "p and r are both MPI_UNDEFINED; give at least one");
  }
  for (const RealKind& kind : kRealKinds) {
    if (precision <= kind.precision && range <= kind.range) return kind;
  }
  Fail(ErrorClass::kArg, "no real type has precision %d and range %d", precision, range);
}

}  // namespace

const char* Datatype::StandardName(Name name) {
  const BasicType* basic = FindRow(kBasicTypes, name);
  return basic != nullptr ? basic->text : FindRow(kPairTypes, name)->text;
}

Datatype* Datatype::MakeNamed(Name name) {
  Datatype* type = nullptr;
  if (const BasicType* basic = FindRow(kBasicTypes, name)) {
    type = new Datatype(name, MapOf(*basic));
    type->element_ = basic->scalar.element;
    type->reduce_ops_ = basic->reduce_ops;
  } else {
    const PairType& pair = *FindRow(kPairTypes, name);
    type = new Datatype(name, MapOf(pair));
    type->element_ = pair.element;
    type->reduce_ops_ = kPairOps;
  }
  type->name_ = StandardName(name);
  type->basic_ = type;
  type->Commit();
  return named_[static_cast<size_t>(name)] = type;
}

Datatype& TypeMatchSize(TypeClass type_class, int size) {
  const auto first_of_size = [size](std::initializer_list<NamedType> names) -> Datatype& {
    for (const NamedType name : names) {
      if (Datatype::Named(name)->size() == size) return *Datatype::Named(name);
    }
    Fail(ErrorClass::kArg, "no type of this class has a size of %d bytes", size);
  };
  if (type_class == TypeClass::kReal) return first_of_size({kReal2, kReal4, kReal8, kReal16});
  if (type_class == TypeClass::kComplex) {
    return first_of_size({kComplex4, kComplex8, kComplex16, kComplex32});
  }
  return first_of_size({kInteger1, kInteger2, kInteger4, kInteger8, kInteger16});
}

Datatype* TypeGetValueIndex(const Datatype& value, const Datatype& index) {
  for (const PairType& pair : kPairTypes) {
    if (&value == Datatype::Named(pair.value) && &index == Datatype::Named(pair.index)) {
      return Datatype::Named(pair.name);
    }
  }
  return nullptr;
}

std::vector<Datatype*> MembersOfPair(const Datatype& type) {
  const PairType* pair =
      type.predefined() ? FindRow(kPairTypes, type.predefined_name<NamedType>()) : nullptr;
  if (pair == nullptr) return {};
  return {Datatype::Named(pair->value), Datatype::Named(pair->index)};
}

Datatype& TypeCreateF90Real(int precision, int range) {
  return FortranKind(Combiner::kF90Real, {precision, range}, SelectRealKind(precision, range).real);
}

Datatype& TypeCreateF90Complex(int precision, int range) {
  return FortranKind(Combiner::kF90Complex, {precision, range},
                     SelectRealKind(precision, range).complex);
}

Datatype& TypeCreateF90Integer(int range) {
  for (const auto& [widest, name] : kIntegerKinds) {
    if (range <= widest) return FortranKind(Combiner::kF90Integer, {range}, name);
  }
  Fail(ErrorClass::kArg, "no integer type has range %d", range);
}

}  // namespace mpid::lib
