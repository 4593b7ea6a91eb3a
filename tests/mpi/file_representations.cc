// external32 and registered data representations.
// ranks: 2
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "file_checks.h"

namespace {

int rank = 0;

MPI_Count ExtentInFile(MPI_File file, MPI_Datatype type) {
  MPI_Count extent = -1;
  CHECK_OK(MPI_File_get_type_extent_c(file, type, &extent));
  return extent;
}

// Each constructor that counts in elements, on `old`.
std::vector<MPI_Datatype> PortableTypes(MPI_Datatype old) {
  std::vector<MPI_Datatype> types(9);
  const int lengths[] = {2, 1};
  const int places[] = {1, 4};
  const int sizes[] = {3, 6};
  const MPI_Count large_lengths[] = {1, 3};
  const MPI_Count large_sizes[] = {4, 5};
  const int dealt[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const int grid[] = {1, 2};
  CHECK_OK(MPI_Type_contiguous(3, old, &types[0]));
  CHECK_OK(MPI_Type_vector_c(3, 2, 5, old, &types[1]));
  CHECK_OK(MPI_Type_indexed(2, lengths, places, old, &types[2]));
  CHECK_OK(MPI_Type_create_indexed_block(2, 2, places, old, &types[3]));
  CHECK_OK(MPI_Type_create_subarray(2, sizes, lengths, places, MPI_ORDER_C, old, &types[4]));
  CHECK_OK(MPI_Type_indexed_c(2, large_lengths, large_sizes, types[2], &types[5]));
  CHECK_OK(
      MPI_Type_create_darray(2, 1, 2, sizes, dealt, blocks, grid, MPI_ORDER_C, old, &types[6]));
  CHECK_OK(MPI_Type_create_darray_c(2, 0, 2, large_sizes, dealt, blocks, grid, MPI_ORDER_FORTRAN,
                                    old, &types[7]));
  CHECK_OK(MPI_Type_dup(types[3], &types[8]));
  for (MPI_Datatype& type : types) CHECK_OK(MPI_Type_commit(&type));
  return types;
}

// In external32 a long has four bytes, so a view of longs lies where a native one of ints does.
void PortableViewsAreScaled() {
  MPI_File scaled = Open("a");
  MPI_File native = Open("b");
  std::vector<MPI_Datatype> of_longs = PortableTypes(MPI_LONG);
  std::vector<MPI_Datatype> of_ints = PortableTypes(MPI_INT);
  for (size_t i = 0; i < of_longs.size(); ++i) {
    SetView(scaled, 3, MPI_LONG, of_longs[i], "external32");
    SetView(native, 3, MPI_INT, of_ints[i], "internal");
    CHECK_EQ(ExtentInFile(scaled, of_longs[i]), ExtentInFile(native, of_ints[i]));
    std::vector<long> longs;
    std::vector<uint32_t> swapped;
    for (int j = 0; j < 25; ++j) {
      longs.push_back(-1000 * j + rank + static_cast<long>(i));
      swapped.push_back(__builtin_bswap32(longs.back()));
    }
    CHECK_OK(
        MPI_File_write_at_all(scaled, 25 * rank, longs.data(), 25, MPI_LONG, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_write_at(native, 25 * rank, swapped.data(), 25, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(Contents("a") == Contents("b"));
    std::vector<long> back(25);
    MPI_Request request;
    MPI_Status status;
    CHECK_OK(MPI_File_iread_at_all(scaled, 25 * rank, back.data(), 25, MPI_LONG, &request));
    CHECK_OK(MPI_Wait(&request, &status));
    CHECK(back == longs && ElementsIn(status, MPI_LONG) == 25);
    CHECK_OK(MPI_Type_free(&of_longs[i]));
    CHECK_OK(MPI_Type_free(&of_ints[i]));
  }
  CHECK_OK(MPI_File_close(&scaled));
  CHECK_OK(MPI_File_close(&native));
}

void StandardNamesMayBeInAnyCase() {
  MPI_File file = Open("cases");
  for (const auto& [given, name] :
       {std::pair{"NATIVE", "native"}, {"Internal", "internal"}, {"EXTERNAL32", "external32"}}) {
    SetView(file, 8, MPI_INT, MPI_INT, given);
    MPI_Offset displacement = 0;
    MPI_Datatype types[2];
    char found[MPI_MAX_DATAREP_STRING];
    CHECK_OK(MPI_File_get_view(file, &displacement, &types[0], &types[1], found));
    CHECK(displacement == 8 && std::string(found) == name);
  }
  CHECK_OK(MPI_File_close(&file));
  MPI_Aint bytes = 0;
  CHECK_OK(MPI_Pack_external_size("External32", 3, MPI_LONG, &bytes));
  CHECK_EQ(bytes, 12);
}

void DistancesInBytesAreNotScaled() {
  MPI_File file = Open("a");
  SetView(file, 0, MPI_BYTE, MPI_BYTE, "external32");
  const int lengths[] = {1, 2};
  const MPI_Aint places[] = {0, 16};
  const MPI_Datatype parts[] = {MPI_DOUBLE, MPI_LONG};
  MPI_Datatype types[5];
  CHECK_OK(MPI_Type_create_hvector(2, 2, 16, MPI_LONG, &types[0]));
  CHECK_OK(MPI_Type_create_hindexed(2, lengths, places, MPI_LONG, &types[1]));
  CHECK_OK(MPI_Type_create_hindexed_block(2, 2, places, MPI_LONG, &types[2]));
  CHECK_OK(MPI_Type_create_struct(2, lengths, places, parts, &types[3]));
  CHECK_OK(MPI_Type_create_resized(MPI_LONG, 0, 24, &types[4]));
  for (MPI_Datatype type : types) CHECK_EQ(ExtentInFile(file, type), 24);
  CHECK_EQ(ExtentInFile(file, MPI_LONG_INT), 8);

  // The file ends within the second element, between its two longs and inside a third.
  struct Record {
    double real = 0;
    double unused = 0;
    long numbers[2] = {};
  } records[2] = {{1.5, 0, {2, -3}}, {4.5, 0, {5, 6}}}, back[2];
  CHECK_OK(MPI_File_write_at_all(file, 0, records, 2, Committed(types[3]), MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_set_size(file, 30));
  MPI_Status status;
  CHECK_OK(MPI_File_read_at(file, 0, back, 2, types[3], &status));
  CHECK_EQ(ElementsIn(status, types[3]), 5);
  CHECK(back[0].numbers[1] == -3 && back[1].real == 4.5);
  CHECK(back[1].numbers[0] == 5 && back[1].numbers[1] == 0);
  for (MPI_Datatype& type : types) CHECK_OK(MPI_Type_free(&type));
  CHECK_OK(MPI_File_close(&file));
}

// Ints as so many decimal digits.
int Digits(MPI_Datatype type, MPI_Aint* extent, void* width) {
  *extent = *static_cast<int*>(width);
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

template <typename Count>
int ToDigits(void* memory, MPI_Datatype, Count count, void* file, MPI_Offset position,
             void* width) {
  const int digits = *static_cast<int*>(width);
  for (Count i = 0; i < count; ++i) {
    const std::string text = std::to_string(static_cast<int*>(memory)[position + i]);
    if (std::ssize(text) != digits) return MPI_ERR_OTHER;
    text.copy(static_cast<char*>(file) + i * digits, digits);
  }
  return MPI_SUCCESS;
}

int FromDigits(void* memory, MPI_Datatype, int count, void* file, MPI_Offset position,
               void* width) {
  const int digits = *static_cast<int*>(width);
  for (int i = 0; i < count; ++i) {
    static_cast<int*>(memory)[position + i] =
        std::stoi(std::string(static_cast<char*>(file) + i * digits, digits));
  }
  return MPI_SUCCESS;
}

void RegisteredFunctionsConvert() {
  static int three = 3;
  static int four = 4;
  CHECK_OK(MPI_Register_datarep("three", FromDigits, ToDigits<int>, Digits, &three));
  CHECK_OK(
      MPI_Register_datarep_c("four", MPI_CONVERSION_FN_NULL_C, ToDigits<MPI_Count>, Digits, &four));
  CHECK_CLASS(MPI_Register_datarep("native", FromDigits, ToDigits<int>, Digits, &three),
              MPI_ERR_DUP_DATAREP);
  MPI_File file = Open("a");
  MPI_Datatype alternate = Vector(2, 1, 2, MPI_INT);
  SetView(file, 3 * rank, MPI_INT, alternate, "three");
  CHECK_OK(MPI_Type_free(&alternate));
  int numbers[3] = {100 + rank, 200 + rank};
  MPI_Status status;
  CHECK_OK(MPI_File_write_all(file, numbers, 2, MPI_INT, &status));
  CHECK_EQ(ElementsIn(status, MPI_INT), 2);
  CHECK(Contents("a") == "100101200201");
  SetView(file, 6, MPI_INT, MPI_INT, "three");
  CHECK_OK(MPI_File_read(file, numbers, 3, MPI_INT, &status));
  CHECK(numbers[0] == 200 && numbers[1] == 201 && ElementsIn(status, MPI_INT) == 2);
  MPI_Aint extent = 0;
  CHECK_CLASS(MPI_File_get_type_extent(file, MPI_FLOAT, &extent), MPI_ERR_CONVERSION);

  // One rank's failure leaves no other waiting.
  SetView(file, 0, MPI_INT, MPI_INT, "four");
  const int number = rank == 0 ? 7 : 7777;
  CHECK_CLASS(MPI_File_write_at_all(file, rank, &number, 1, MPI_INT, &status),
              rank == 0 ? MPI_ERR_CONVERSION : MPI_SUCCESS);
  CHECK_OK(MPI_File_read_at_all(file, 0, numbers, 3, MPI_INT, &status));
  CHECK(memcmp(numbers, "100177770201", 12) == 0);
  CHECK_OK(MPI_File_close(&file));
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  rank = RankIn(MPI_COMM_WORLD);
  PortableViewsAreScaled();
  StandardNamesMayBeInAnyCase();
  DistancesInBytesAreNotScaled();
  RegisteredFunctionsConvert();
  CHECK_OK(MPI_Finalize());
}
