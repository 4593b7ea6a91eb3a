// Every predefined operation on every predefined type against a scalar model, and the program's own
// operations.
// ranks: 1
// nodes: 1
// progress: assisted
#include <cfloat>
#include <climits>
#include <complex>
#include <initializer_list>
#include <optional>
#include <vector>

#include "tests/check.h"

namespace {

#if LDBL_MANT_DIG == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

constexpr MPI_Op kOps[] = {MPI_MAX,    MPI_MIN,    MPI_SUM,     MPI_PROD, MPI_LAND,
                           MPI_LOR,    MPI_LXOR,   MPI_BAND,    MPI_BOR,  MPI_BXOR,
                           MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};

uint64_t seed = 1;

int Small() { return static_cast<int>(RandomBelow(&seed, 21)) - 10; }

template <typename First, typename Second = First>
struct Two {
  bool operator==(const Two& other) const { return first == other.first && second == other.second; }
  First first;
  Second second;
};

// model(op, a, b) gives nothing for an operation that the types must refuse.
template <typename T, typename Draw, typename Model>
void Compare(std::initializer_list<MPI_Datatype> types, Draw draw, Model model) {
  for (const MPI_Datatype type : types) {
    MPI_Aint lower = 0, extent = 0;
    CHECK_OK(MPI_Type_get_extent(type, &lower, &extent));
    CHECK_EQ(extent, sizeof(T));
    for (const MPI_Op op : kOps) {
      for (const int count : {1, 7, 603}) {
        std::vector<T> in(count), before(count);
        for (int i = 0; i < count; ++i) in[i] = draw(), before[i] = draw();
        std::vector<T> after = before;
        const bool defined = model(op, in[0], before[0]).has_value();
        CHECK_CLASS(MPI_Reduce_local(in.data(), after.data(), count, type, op),
                    defined ? MPI_SUCCESS : MPI_ERR_OP);
        for (int i = 0; i < count; ++i) {
          if (after[i] == model(op, in[i], before[i]).value_or(before[i])) continue;
          FAIL("operation %#x on type %#x is wrong at %d of %d", op, type, i, count);
        }
      }
    }
  }
}

enum Group { kArithmetic = 1, kLogical = 2, kBitwise = 4, kAll = 7 };

template <typename T>
void Integers(std::initializer_list<MPI_Datatype> types, int groups = kAll) {
  using Wide = unsigned __int128;
  const auto draw = [] {
    Wide value = Small() / 4;
    for (int words = Small(); words > 0; --words) value = value << 31 ^ RandomBelow(&seed, INT_MAX);
    return static_cast<T>(value);
  };
  Compare<T>(types, draw, [groups](MPI_Op op, T a, T b) -> std::optional<T> {
    if (groups & kArithmetic) {
      if (op == MPI_MAX) return std::max(a, b);
      if (op == MPI_MIN) return std::min(a, b);
      if (op == MPI_SUM) return static_cast<T>(Wide(a) + Wide(b));
      if (op == MPI_PROD) return static_cast<T>(Wide(a) * Wide(b));
    }
    if (groups & kLogical) {
      if (op == MPI_LAND) return a && b;
      if (op == MPI_LOR) return a || b;
      if (op == MPI_LXOR) return !a != !b;
    }
    if (groups & kBitwise) {
      if (op == MPI_BAND) return static_cast<T>(a & b);
      if (op == MPI_BOR) return static_cast<T>(a | b);
      if (op == MPI_BXOR) return static_cast<T>(a ^ b);
    }
    return std::nullopt;
  });
}

template <typename T>
void Reals(std::initializer_list<MPI_Datatype> types,
           std::initializer_list<MPI_Datatype> complexes) {
  const auto seventh = [] { return static_cast<T>(static_cast<T>(Small()) / 7); };
  Compare<T>(types, seventh, [](MPI_Op op, T a, T b) -> std::optional<T> {
    if (op == MPI_MAX) return std::max(a, b);
    if (op == MPI_MIN) return std::min(a, b);
    if (op == MPI_SUM) return static_cast<T>(a + b);
    if (op == MPI_PROD) return static_cast<T>(a * b);
    return std::nullopt;
  });
  using C = Two<T>;
  const auto whole = [] { return C{static_cast<T>(Small()), static_cast<T>(Small())}; };
  Compare<C>(complexes, whole, [](MPI_Op op, C a, C b) -> std::optional<C> {
    if (op != MPI_SUM && op != MPI_PROD) return std::nullopt;
    const std::complex x(static_cast<double>(a.first), static_cast<double>(a.second));
    const std::complex y(static_cast<double>(b.first), static_cast<double>(b.second));
    const std::complex z = op == MPI_SUM ? x + y : x * y;
    return C{static_cast<T>(z.real()), static_cast<T>(z.imag())};
  });
}

template <typename Value, typename Index>
void Pairs(std::initializer_list<MPI_Datatype> types) {
  using P = Two<Value, Index>;
  const auto draw = [] { return P{static_cast<Value>(Small()), static_cast<Index>(Small())}; };
  Compare<P>(types, draw, [](MPI_Op op, P a, P b) -> std::optional<P> {
    if (op != MPI_MAXLOC && op != MPI_MINLOC) return std::nullopt;
    if (a.first == b.first) return P{a.first, std::min(a.second, b.second)};
    return (a.first > b.first) == (op == MPI_MAXLOC) ? a : b;
  });
}

void PredefinedOperationsFollowTheModel() {
  Integers<int8_t>({MPI_CHAR, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1, MPI_CHARACTER});
  Integers<int16_t>({MPI_SHORT, MPI_INT16_T, MPI_INTEGER2});
  Integers<int32_t>({MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4});
  Integers<int64_t>(
      {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT});
  Integers<__int128>({MPI_INTEGER16});
  Integers<uint8_t>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  Integers<uint16_t>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  Integers<uint32_t>({MPI_UNSIGNED, MPI_UINT32_T});
  Integers<uint64_t>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
  Integers<uint8_t>({MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL1}, kLogical);
  Integers<int16_t>({MPI_LOGICAL2}, kLogical);
  Integers<int32_t>({MPI_LOGICAL, MPI_LOGICAL4}, kLogical);
  Integers<int64_t>({MPI_LOGICAL8}, kLogical);
  Integers<__int128>({MPI_LOGICAL16}, kLogical);
  Integers<uint8_t>({MPI_BYTE}, kBitwise);
  Integers<uint8_t>({MPI_PACKED}, 0);
  Integers<uint32_t>({MPI_WCHAR}, 0);
  Reals<_Float16>({MPI_REAL2, MPIX_C_FLOAT16}, {MPI_COMPLEX4});
  Reals<float>({MPI_FLOAT, MPI_REAL, MPI_REAL4},
               {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
  Reals<double>({MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8},
                {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
  Reals<long double>({MPI_LONG_DOUBLE}, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
  Reals<Quad>({MPI_REAL16}, {MPI_COMPLEX32});
  Pairs<short, int>({MPI_SHORT_INT});
  Pairs<int, int>({MPI_2INT, MPI_2INTEGER});
  Pairs<long, int>({MPI_LONG_INT});
  Pairs<float, int>({MPI_FLOAT_INT});
  Pairs<double, int>({MPI_DOUBLE_INT});
  Pairs<long double, int>({MPI_LONG_DOUBLE_INT});
  Pairs<float, float>({MPI_2REAL});
  Pairs<double, double>({MPI_2DOUBLE_PRECISION});
}

void OfDerivedTypesOnlyADuplicateTakesThem() {
  MPI_Datatype copy, derived;
  CHECK_OK(MPI_Type_dup(MPI_INT, &copy));
  CHECK_OK(MPI_Type_contiguous(1, MPI_INT, &derived));
  CHECK_OK(MPI_Type_commit(&derived));
  int in = 2, sum = 3;
  CHECK_OK(MPI_Reduce_local(&in, &sum, 1, copy, MPI_SUM));
  CHECK_CLASS(MPI_Reduce_local(&in, &sum, 1, derived, MPI_SUM), MPI_ERR_OP);
  CHECK_CLASS(MPI_Reduce_local(&sum, &sum, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Reduce_local(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  CHECK_EQ(sum, 5);
  CHECK_OK(MPI_Type_free(&copy));
  CHECK_OK(MPI_Type_free(&derived));
}

struct Call {
  bool operator==(const Call&) const = default;
  uintptr_t in;
  uintptr_t inout;
  MPI_Count count;
  MPI_Datatype type;
};
std::vector<Call> calls;

template <typename Count>
void Record(void* in, void* inout, Count* count, MPI_Datatype* type) {
  calls.push_back(
      {reinterpret_cast<uintptr_t>(in), reinterpret_cast<uintptr_t>(inout), *count, *type});
}

// The functions touch no data, so the buffers need not be as long as the count says.
void AnIntFunctionGetsALargeCountInSlices() {
  MPI_Op narrow, wide;
  CHECK_OK(MPI_Op_create(Record<int>, 0, &narrow));
  CHECK_OK(MPI_Op_create_c(Record<MPI_Count>, 1, &wide));
  int commutes = -1;
  CHECK_OK(MPI_Op_commutative(narrow, &commutes));
  CHECK_EQ(commutes, 0);
  CHECK_OK(MPI_Op_commute(wide, &commutes));
  CHECK_EQ(commutes, 1);

  MPI_Datatype type;
  CHECK_OK(MPI_Type_create_resized(MPI_CHAR, 0, 3, &type));
  CHECK_OK(MPI_Type_commit(&type));
  char in = 0, inout = 0;
  const auto a = reinterpret_cast<uintptr_t>(&in), b = reinterpret_cast<uintptr_t>(&inout);
  constexpr MPI_Count kSlice = INT_MAX;
  CHECK_OK(MPI_Reduce_local_c(&in, &inout, kSlice + 5, type, narrow));
  CHECK_OK(MPI_Reduce_local_c(&in, &inout, kSlice + 5, type, wide));
  CHECK(calls == (std::vector<Call>{{a, b, kSlice, type},
                                    {a + 3 * kSlice, b + 3 * kSlice, 5, type},
                                    {a, b, kSlice + 5, type}}));

  CHECK_OK(MPI_Type_free(&type));
  CHECK_OK(MPI_Op_free(&narrow));
  CHECK_OK(MPI_Op_free(&wide));
  CHECK_EQ(wide, MPI_OP_NULL);
  wide = MPI_SUM;
  CHECK_CLASS(MPI_Op_free(&wide), MPI_ERR_OP);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  PredefinedOperationsFollowTheModel();
  OfDerivedTypesOnlyADuplicateTakesThem();
  AnIntFunctionGetsALargeCountInSlices();
  return MPI_Finalize();
}
