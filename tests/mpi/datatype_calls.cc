// The datatype calls, by examples with known answers.
// ranks: 1
// nodes: 1
// progress: assisted
#include <complex>
#include <cstring>
#include <string>
#include <vector>

#include "tests/check.h"

namespace {

struct Contents {
  bool operator==(const Contents&) const = default;

  int combiner = 0;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Count> counts;
  std::vector<MPI_Datatype> types;
};

// Asks with the `_c` calls, and checks that the others agree, or refuse large counts.
Contents ContentsOf(MPI_Datatype type) {
  Contents found;
  MPI_Count n[4];
  CHECK_OK(MPI_Type_get_envelope_c(type, &n[0], &n[1], &n[2], &n[3], &found.combiner));
  found.integers.resize(n[0]);
  found.addresses.resize(n[1]);
  found.counts.resize(n[2]);
  found.types.resize(n[3]);
  Contents narrow = found;
  CHECK_OK(MPI_Type_get_contents_c(type, n[0], n[1], n[2], n[3], found.integers.data(),
                                   found.addresses.data(), found.counts.data(),
                                   found.types.data()));
  int m[3];
  const int code = MPI_Type_get_envelope(type, &m[0], &m[1], &m[2], &narrow.combiner);
  CHECK_CLASS(code, n[2] > 0 ? MPI_ERR_TYPE : MPI_SUCCESS);
  if (code == MPI_SUCCESS) {
    CHECK(m[0] == n[0] && m[1] == n[1] && m[2] == n[3]);
    CHECK_OK(MPI_Type_get_contents(type, m[0], m[1], m[2], narrow.integers.data(),
                                   narrow.addresses.data(), narrow.types.data()));
    CHECK(narrow == found);
  }
  return found;
}

// `call` makes `type` from MPI_INT alone.
#define CHECK_CONTENTS(call, ...)        \
  do {                                   \
    MPI_Datatype type;                   \
    CHECK_OK(call);                      \
    Contents expected{__VA_ARGS__};      \
    expected.types.push_back(MPI_INT);   \
    CHECK(ContentsOf(type) == expected); \
    CHECK_OK(MPI_Type_free(&type));      \
    CHECK_EQ(type, MPI_DATATYPE_NULL);   \
  } while (false)

void ContentsRepeatTheArguments() {
  const int a[] = {8, 9}, b[] = {2, 3}, c[] = {4, 1};
  const MPI_Count wa[] = {8, 9}, wb[] = {2, 3}, wc[] = {4, 1};
  const MPI_Aint at[] = {-40, 80};
  const MPI_Datatype two[] = {MPI_CHAR, MPI_INT};
  const int how[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int dargs[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const int order = MPI_ORDER_FORTRAN;

  CHECK_CONTENTS(MPI_Type_dup(MPI_INT, &type), MPI_COMBINER_DUP);
  CHECK_CONTENTS(MPI_Type_contiguous(5, MPI_INT, &type), MPI_COMBINER_CONTIGUOUS, {5});
  CHECK_CONTENTS(MPI_Type_vector(5, 2, -3, MPI_INT, &type), MPI_COMBINER_VECTOR, {5, 2, -3});
  CHECK_CONTENTS(MPI_Type_create_hvector(5, 2, 9, MPI_INT, &type), MPI_COMBINER_HVECTOR, {5, 2},
                 {9});
  CHECK_CONTENTS(MPI_Type_hvector(5, 2, 9, MPI_INT, &type), MPI_COMBINER_HVECTOR, {5, 2}, {9});
  CHECK_CONTENTS(MPI_Type_indexed(2, b, a, MPI_INT, &type), MPI_COMBINER_INDEXED, {2, 2, 3, 8, 9});
  CHECK_CONTENTS(MPI_Type_create_hindexed(2, b, at, MPI_INT, &type), MPI_COMBINER_HINDEXED,
                 {2, 2, 3}, {-40, 80});
  CHECK_CONTENTS(MPI_Type_hindexed(2, b, at, MPI_INT, &type), MPI_COMBINER_HINDEXED, {2, 2, 3},
                 {-40, 80});
  CHECK_CONTENTS(MPI_Type_create_indexed_block(2, 1, a, MPI_INT, &type), MPI_COMBINER_INDEXED_BLOCK,
                 {2, 1, 8, 9});
  CHECK_CONTENTS(MPI_Type_create_hindexed_block(2, 1, at, MPI_INT, &type),
                 MPI_COMBINER_HINDEXED_BLOCK, {2, 1}, {-40, 80});
  CHECK_CONTENTS(MPI_Type_create_struct(2, b, at, two, &type), MPI_COMBINER_STRUCT, {2, 2, 3},
                 {-40, 80}, {}, {MPI_CHAR});
  CHECK_CONTENTS(MPI_Type_create_resized(MPI_INT, -1, 7, &type), MPI_COMBINER_RESIZED, {}, {-1, 7});
  CHECK_CONTENTS(MPI_Type_create_subarray(2, a, b, c, order, MPI_INT, &type), MPI_COMBINER_SUBARRAY,
                 {2, 8, 9, 2, 3, 4, 1, order});
  CHECK_CONTENTS(MPI_Type_create_darray(6, 4, 2, a, how, dargs, b, order, MPI_INT, &type),
                 MPI_COMBINER_DARRAY, {6, 4, 2, 8, 9, how[0], how[1], dargs[0], 2, 2, 3, order});

  CHECK_CONTENTS(MPI_Type_contiguous_c(5, MPI_INT, &type), MPI_COMBINER_CONTIGUOUS, {}, {}, {5});
  CHECK_CONTENTS(MPI_Type_vector_c(5, 2, -3, MPI_INT, &type), MPI_COMBINER_VECTOR, {}, {},
                 {5, 2, -3});
  CHECK_CONTENTS(MPI_Type_create_hvector_c(5, 2, 9, MPI_INT, &type), MPI_COMBINER_HVECTOR, {}, {},
                 {5, 2, 9});
  CHECK_CONTENTS(MPI_Type_indexed_c(2, wb, wa, MPI_INT, &type), MPI_COMBINER_INDEXED, {}, {},
                 {2, 2, 3, 8, 9});
  CHECK_CONTENTS(MPI_Type_create_hindexed_c(2, wb, wa, MPI_INT, &type), MPI_COMBINER_HINDEXED, {},
                 {}, {2, 2, 3, 8, 9});
  CHECK_CONTENTS(MPI_Type_create_indexed_block_c(2, 1, wa, MPI_INT, &type),
                 MPI_COMBINER_INDEXED_BLOCK, {}, {}, {2, 1, 8, 9});
  CHECK_CONTENTS(MPI_Type_create_hindexed_block_c(2, 1, wa, MPI_INT, &type),
                 MPI_COMBINER_HINDEXED_BLOCK, {}, {}, {2, 1, 8, 9});
  CHECK_CONTENTS(MPI_Type_create_struct_c(2, wb, wa, two, &type), MPI_COMBINER_STRUCT, {}, {},
                 {2, 2, 3, 8, 9}, {MPI_CHAR});
  CHECK_CONTENTS(MPI_Type_create_resized_c(MPI_INT, -1, 7, &type), MPI_COMBINER_RESIZED, {}, {},
                 {-1, 7});
  CHECK_CONTENTS(MPI_Type_create_subarray_c(2, wa, wb, wc, order, MPI_INT, &type),
                 MPI_COMBINER_SUBARRAY, {2, order}, {}, {8, 9, 2, 3, 4, 1});
  CHECK_CONTENTS(MPI_Type_create_darray_c(6, 4, 2, wa, how, dargs, b, order, MPI_INT, &type),
                 MPI_COMBINER_DARRAY, {6, 4, 2, how[0], how[1], dargs[0], 2, 2, 3, order}, {},
                 {8, 9});
}

void ContentsGiveBackAFreedType() {
  MPI_Datatype inner, outer;
  CHECK_OK(MPI_Type_contiguous(3, MPI_INT, &inner));
  CHECK_OK(MPI_Type_contiguous(2, inner, &outer));
  MPI_Datatype stale = inner;
  CHECK_OK(MPI_Type_free(&inner));
  CHECK_CLASS(MPI_Type_free(&stale), MPI_ERR_TYPE);
  int count = 0;
  CHECK_CLASS(MPI_Type_get_contents(outer, 0, 0, 1, &count, nullptr, &inner), MPI_ERR_ARG);
  CHECK_OK(MPI_Type_get_contents(outer, 1, 0, 1, &count, nullptr, &inner));
  CHECK_OK(MPI_Type_free(&outer));
  CHECK(ContentsOf(inner).integers == std::vector{3});
  CHECK_OK(MPI_Type_free(&inner));
}

std::string NameOf(MPI_Datatype type) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  CHECK_OK(MPI_Type_get_name(type, name, &length));
  CHECK_EQ(length, strlen(name));
  return name;
}

void TypesHaveNames() {
  CHECK(NameOf(MPI_LONG_DOUBLE_INT) == "MPI_LONG_DOUBLE_INT");
  CHECK(NameOf(MPI_C_FLOAT_COMPLEX) == "MPI_C_COMPLEX");
  CHECK(NameOf(MPI_DATATYPE_NULL) == "MPI_DATATYPE_NULL");
  CHECK_OK(MPI_Type_set_name(MPI_WCHAR, " wide  "));
  CHECK(NameOf(MPI_WCHAR) == " wide");
  MPI_Datatype copy;
  CHECK_OK(MPI_Type_dup(MPI_WCHAR, &copy));
  CHECK(NameOf(copy).empty());
  CHECK_OK(MPI_Type_set_name(copy, std::string(1000, 'x').c_str()));
  CHECK(NameOf(copy) == std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
  CHECK_OK(MPI_Type_free(&copy));
}

void AttributesFollowDupAndFree() {
  const auto count_deletion = [](MPI_Datatype, int, void* value, void*) {
    ++*static_cast<int*>(value);
    return MPI_SUCCESS;
  };
  int key = 0, deletions = 0, flag = 0;
  void* value = nullptr;
  MPI_Datatype type, copy;
  CHECK_OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, nullptr));
  CHECK_OK(MPI_Type_contiguous(2, MPI_INT, &type));
  CHECK_OK(MPI_Type_set_attr(type, key, &deletions));
  CHECK_OK(MPI_Type_dup(type, &copy));
  CHECK_OK(MPI_Type_get_attr(copy, key, &value, &flag));
  CHECK(flag && value == &deletions);

  MPI_Datatype again;
  CHECK_OK(MPI_Type_get_contents(copy, 0, 0, 1, nullptr, nullptr, &again));
  CHECK_OK(MPI_Type_free(&again));
  CHECK_EQ(deletions, 0);
  CHECK_OK(MPI_Type_delete_attr(copy, key));
  CHECK_OK(MPI_Type_get_attr(copy, key, &value, &flag));
  CHECK(!flag && deletions == 1);
  CHECK_CLASS(MPI_Type_set_attr(copy, MPI_TAG_UB, nullptr), MPI_ERR_KEYVAL);
  CHECK_OK(MPI_Type_free_keyval(&key));
  CHECK_OK(MPI_Type_free(&type));
  CHECK_OK(MPI_Type_free(&copy));
  CHECK_EQ(deletions, 2);
}

void PredefinedTypesAreFoundByTheirProperties() {
  MPI_Datatype type, again;
  CHECK_OK(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
  CHECK_EQ(type, MPI_COMPLEX16);
  CHECK_CLASS(MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 3, &type), MPI_ERR_ARG);
  CHECK_OK(MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type));
  CHECK_EQ(type, MPI_DOUBLE_INT);
  CHECK_OK(MPI_Type_get_value_index(MPI_BYTE, MPI_FLOAT, &type));
  CHECK_EQ(type, MPI_DATATYPE_NULL);

  int size = 0;
  CHECK_OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type));
  CHECK_OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again));
  CHECK_EQ(type, again);
  CHECK(ContentsOf(type) == (Contents{MPI_COMBINER_F90_REAL, {7, MPI_UNDEFINED}}));
  CHECK_CLASS(MPI_Type_free(&again), MPI_ERR_TYPE);
  double in = 1.5, sum = 2;
  CHECK_OK(MPI_Reduce_local(&in, &sum, 1, type, MPI_SUM));
  CHECK(sum == 3.5);
  CHECK_OK(MPI_Type_create_f90_complex(6, 37, &type));
  CHECK_OK(MPI_Type_size(type, &size));
  CHECK_EQ(size, 8);
  CHECK_OK(MPI_Type_create_f90_integer(10, &type));
  CHECK_OK(MPI_Type_size(type, &size));
  CHECK_EQ(size, 8);
  CHECK_CLASS(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Type_create_f90_real(34, 0, &type), MPI_ERR_ARG);
}

template <typename T>
void CheckExternal(MPI_Datatype type, T value, std::vector<unsigned char> expected,
                   size_t size = 0) {
  expected.resize(std::max(size, expected.size()));
  MPI_Aint bytes = 0, position = 0;
  CHECK_OK(MPI_Pack_external_size("external32", 1, type, &bytes));
  std::vector<unsigned char> packed(bytes);
  CHECK_OK(MPI_Pack_external("external32", &value, 1, type, packed.data(), bytes, &position));
  CHECK(packed == expected);
  T back{};
  position = 0;
  CHECK_OK(MPI_Unpack_external("external32", packed.data(), bytes, &position, &back, 1, type));
  CHECK(back == value);
}

void External32HasTheStandardsSizesAndFormats() {
  CheckExternal(MPI_LONG, -2L, {0xff, 0xff, 0xff, 0xfe});
  CheckExternal(MPI_UNSIGNED_LONG, 0x80000001UL, {0x80, 0, 0, 1});
  CheckExternal(MPI_AINT, MPI_Aint{258}, {0, 0, 0, 0, 0, 0, 1, 2});
  CheckExternal(MPI_WCHAR, L'\xabcd', {0xab, 0xcd});
  CheckExternal(MPI_C_BOOL, true, {1});
  CheckExternal(MPI_LONG_DOUBLE, -1.5L, {0xbf, 0xff, 0x80}, 16);
  CheckExternal(MPI_CXX_FLOAT_COMPLEX, std::complex<float>(1, -2), {0x3f, 0x80, 0, 0, 0xc0}, 8);
  CheckExternal(MPI_LONG_INT, std::pair<long, int>(3, 4), {0, 0, 0, 3, 0, 0, 0, 4});
  MPI_Aint bytes = 0;
  CHECK_CLASS(MPI_Pack_external_size("native", 1, MPI_INT, &bytes), MPI_ERR_UNSUPPORTED_DATAREP);
}

void AddressesCountFromBottom() {
  static int far = 7;
  int near[2] = {8, 9};
  MPI_Aint places[3] = {};
  CHECK_OK(MPI_Get_address(&far, &places[0]));
  CHECK_OK(MPI_Address(near, &places[1]));
  places[1] = MPI_Aint_add(places[1], sizeof(int));
  CHECK_EQ(MPI_Aint_diff(places[1], reinterpret_cast<MPI_Aint>(near)), sizeof(int));
  for (const int count : {1, 2}) {
    MPI_Datatype type;
    CHECK_OK(MPI_Type_create_hindexed_block(count, 1, places, MPI_INT, &type));
    CHECK_OK(MPI_Type_commit(&type));
    int packed[2] = {}, position = 0;
    CHECK_OK(MPI_Pack(MPI_BOTTOM, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF));
    CHECK(packed[0] == 7 && packed[1] == (count == 2 ? 9 : 0));
    CHECK_OK(MPI_Type_free(&type));
  }
}

void MarkersSetTheBounds() {
  const int lengths[] = {1, 1, 1};
  const MPI_Aint places[] = {-3, 0, 6};
  const MPI_Datatype types[] = {MPI_LB, MPI_INT, MPI_UB};
  MPI_Datatype one, two;
  CHECK_OK(MPI_Type_struct(3, lengths, places, types, &one));
  CHECK_OK(MPI_Type_contiguous(2, one, &two));
  MPI_Aint lower = 0, upper = 0, extent = 0;
  CHECK_OK(MPI_Type_lb(two, &lower));
  CHECK_OK(MPI_Type_ub(two, &upper));
  CHECK_OK(MPI_Type_extent(two, &extent));
  CHECK(lower == -3 && upper == 15 && extent == 18);
  CHECK_OK(MPI_Type_free(&one));
  CHECK_OK(MPI_Type_free(&two));

  for (const int marker : {0, 2}) {
    CHECK_OK(MPI_Type_struct(1, lengths, &places[2], &types[marker], &one));
    CHECK_OK(MPI_Type_extent(one, &extent));
    CHECK_EQ(extent, types[marker] == MPI_LB ? -6 : 6);
    CHECK_OK(MPI_Type_free(&one));
  }
}

void HugeTypesAreCounted() {
  constexpr MPI_Count kCount = MPI_Count{1} << 50;
  MPI_Datatype type, too_large;
  CHECK_OK(MPI_Type_vector_c(kCount, 1, 2, MPI_DOUBLE, &type));
  CHECK_OK(MPI_Type_commit(&type));
  int narrow = 0;
  MPI_Count wide = 0, lower = -1;
  CHECK_OK(MPI_Type_size(type, &narrow));
  CHECK_EQ(narrow, MPI_UNDEFINED);
  CHECK_OK(MPI_Type_size_x(type, &wide));
  CHECK_EQ(wide, 8 * kCount);
  CHECK_OK(MPI_Pack_size_c(3, type, MPI_COMM_SELF, &wide));
  CHECK_EQ(wide, 24 * kCount);
  CHECK_OK(MPI_Type_get_extent_x(type, &lower, &wide));
  CHECK(lower == 0 && wide == 16 * kCount - 8);
  CHECK_OK(MPI_Type_get_true_extent_x(type, &lower, &wide));
  CHECK(lower == 0 && wide == 16 * kCount - 8);

  MPI_Status status{};
  CHECK_OK(MPI_Status_set_elements_x(&status, type, 5 * kCount));
  CHECK_OK(MPI_Get_count(&status, type, &narrow));
  CHECK_EQ(narrow, 5);
  CHECK_OK(MPI_Get_elements(&status, type, &narrow));
  CHECK_EQ(narrow, MPI_UNDEFINED);
  CHECK_OK(MPI_Get_elements_x(&status, type, &wide));
  CHECK_EQ(wide, 5 * kCount);

  CHECK_CLASS(MPI_Status_set_elements_c(&status, type, kCount << 12), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Pack_size(1 << 20, type, MPI_COMM_SELF, &narrow), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Type_contiguous(1 << 20, type, &too_large), MPI_ERR_ARG);
  CHECK_OK(MPI_Type_free(&type));
}

void TypesNestToTheLimitAndNoFurther() {
  constexpr int kLimit = 2048;
  MPI_Datatype type = MPI_SHORT, next;
  for (int level = 1; level <= kLimit; ++level) {
    const int lengths[] = {1, 1};
    const MPI_Aint places[] = {4, 0};
    const MPI_Datatype types[] = {type, level % 2 == 0 ? MPI_SHORT : MPI_UNSIGNED_SHORT};
    CHECK_OK(MPI_Type_create_struct(2, lengths, places, types, &next));
    if (level > 1) CHECK_OK(MPI_Type_free(&type));
    type = next;
  }
  CHECK_CLASS(MPI_Type_dup(type, &next), MPI_ERR_TYPE);
  CHECK_OK(MPI_Type_commit(&type));
  std::vector<short> data(2 * kLimit + 1), packed(kLimit + 1);
  for (size_t i = 0; i < data.size(); ++i) data[i] = static_cast<short>(i);
  int position = 0;
  CHECK_OK(MPI_Pack(data.data(), 1, type, packed.data(), 2 * kLimit + 2, &position, MPI_COMM_SELF));
  for (int i = 0; i <= kLimit; ++i) CHECK_EQ(packed[i], 2 * (kLimit - i));
  CHECK_OK(MPI_Type_free(&type));
}

void BadArgumentsAreRefused() {
  MPI_Datatype type = MPI_INT;
  CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Type_get_contents(MPI_INT, 0, 0, 0, nullptr, nullptr, nullptr), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
  const int one = 1, two = 2, four = 4, block = MPI_DISTRIBUTE_BLOCK;
  const auto subarray = [&](int axes, const int* subsize, const int* start) {
    return MPI_Type_create_subarray(axes, &two, subsize, start, MPI_ORDER_C, MPI_INT, &type);
  };
  CHECK_CLASS(subarray(0, &one, &one), MPI_ERR_ARG);
  CHECK_CLASS(subarray(1, &four, &one), MPI_ERR_ARG);
  CHECK_CLASS(subarray(1, &one, &two), MPI_ERR_ARG);
  const auto darray = [&](int size, int rank, const int* darg) {
    return MPI_Type_create_darray(size, rank, 1, &four, &block, darg, &two, MPI_ORDER_C, MPI_INT,
                                  &type);
  };
  CHECK_CLASS(darray(3, 0, &two), MPI_ERR_ARG);
  CHECK_CLASS(darray(2, 2, &two), MPI_ERR_RANK);
  CHECK_CLASS(darray(2, 0, &one), MPI_ERR_ARG);

  int data[2] = {1, 2}, packed[2] = {}, position = 1;
  CHECK_CLASS(MPI_Pack(data, 2, MPI_INT, packed, 8, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Unpack(packed, 8, &position, data, 2, MPI_INT, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Pack(nullptr, 1, MPI_INT, packed, 8, &position, MPI_COMM_SELF), MPI_ERR_BUFFER);
  CHECK_OK(MPI_Type_contiguous(1, MPI_INT, &type));
  CHECK_CLASS(MPI_Pack(data, 1, type, packed, 8, &position, MPI_COMM_SELF), MPI_ERR_TYPE);
  CHECK_OK(MPI_Type_free(&type));
  CHECK(position == 1 && data[0] == 1 && packed[0] == 0);
  position = -1;
  CHECK_CLASS(MPI_Pack(data, 1, MPI_INT, packed, 8, &position, MPI_COMM_SELF), MPI_ERR_ARG);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  ContentsRepeatTheArguments();
  ContentsGiveBackAFreedType();
  TypesHaveNames();
  AttributesFollowDupAndFree();
  PredefinedTypesAreFoundByTheirProperties();
  External32HasTheStandardsSizesAndFormats();
  AddressesCountFromBottom();
  MarkersSetTheBounds();
  HugeTypesAreCounted();
  TypesNestToTheLimitAndNoFurther();
  BadArgumentsAreRefused();
  return MPI_Finalize();
}
