// Checks and conversions of arguments that are not handles. They are on the path of every message,
// so the checks are inline and the messages are not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "clientlib/abi/conversions.h"
#include "clientlib/abi/mpi_types.h"
#include "clientlib/core/error.h"
#include "clientlib/core/views.h"

namespace mpid::lib::abi {

static_assert(kUndefined == MPI_UNDEFINED, "plain integers pass through unconverted");

// Of the standard ABI, if this library has it.
#ifdef MPI_ABI
inline constexpr int kStandardVersion = MPI_ABI_VERSION;
inline constexpr int kStandardSubversion = MPI_ABI_SUBVERSION;
#else
inline constexpr int kStandardVersion = -1;
inline constexpr int kStandardSubversion = -1;
#endif

[[noreturn, gnu::cold]] void FailNull(const char* name);
[[noreturn, gnu::cold]] void FailNegative(ErrorClass code, const char* name, int64_t value);
[[noreturn, gnu::cold]] void FailRank(ErrorClass code, const char* name, int value, int size);

inline void RequirePointer(const void* pointer, const char* name) {
  if (pointer == nullptr) FailNull(name);
}

// For an argument that is significant only in some calls.
template <typename Read>
auto When(bool significant, Read read) {
  return significant ? read() : decltype(read()){};
}

// Numbers.

inline int64_t ReadCount(int64_t value, const char* name) {
  if (value < 0) FailNegative(ErrorClass::kCount, name, value);
  return value;
}
inline int ReadNatural(int value, const char* name) {
  if (value < 0) FailNegative(ErrorClass::kArg, name, value);
  return value;
}
template <typename C>
C Narrow(int64_t value) {
  return static_cast<C>(value) == value ? static_cast<C>(value) : MPI_UNDEFINED;
}
inline int ReadDarg(int value) { return value == MPI_DISTRIBUTE_DFLT_DARG ? kDefaultDarg : value; }
inline int WriteDarg(int value) { return value == kDefaultDarg ? MPI_DISTRIBUTE_DFLT_DARG : value; }

template <typename Enum>
Enum ReadEnum(int value, const char* name) {
  Enum meaning{};
  if (!Decode(value, meaning)) {
    Fail(ErrorClass::kArg, "%s is %d, which is not one of the constants for it", name, value);
  }
  return meaning;
}
template <typename Enum>
int WriteEnum(Enum meaning) {
  return static_cast<int>(Encode(meaning));
}
ErrorClass ReadError(int code);

// Ranks and tags. Conversions that check nothing are one to one, so that a number which is no
// constant in this ABI is not taken for the typed layer's.

// Which of -1 to -4 is none of the three.
inline constexpr int kSpareAbiRank = -10 - (MPI_ANY_SOURCE + MPI_PROC_NULL + MPI_ROOT);
inline constexpr int kSpareRank = -10 - (kAnySource + kProcNull + kRoot);

inline int ReadRank(int value) {
  if (value >= 0) return value;
  if (value == MPI_ANY_SOURCE) return kAnySource;
  if (value == MPI_PROC_NULL) return kProcNull;
  if (value == MPI_ROOT) return kRoot;
  return value == kSpareAbiRank ? kSpareRank : value;
}
inline int WriteRank(int rank) {
  if (rank >= 0) return rank;
  if (rank == kAnySource) return MPI_ANY_SOURCE;
  if (rank == kProcNull) return MPI_PROC_NULL;
  if (rank == kRoot) return MPI_ROOT;
  return rank == kSpareRank ? kSpareAbiRank : rank;
}
inline bool IsBelow(int value, int size) {
  return static_cast<unsigned>(value) < static_cast<unsigned>(size);
}
inline int ReadDest(int value, const char* name, int size) {
  if (IsBelow(value, size)) return value;
  if (value != MPI_PROC_NULL) FailRank(ErrorClass::kRank, name, value, size);
  return kProcNull;
}
inline int ReadSource(int value, const char* name, int size) {
  return value == MPI_ANY_SOURCE ? kAnySource : ReadDest(value, name, size);
}
inline int ReadRoot(int value, const char* name, int size, bool inter) {
  if (IsBelow(value, size)) return value;
  if (!inter || (value != MPI_ROOT && value != MPI_PROC_NULL)) {
    FailRank(ErrorClass::kRoot, name, value, size);
  }
  return ReadRank(value);
}

inline int ReadAnyTag(int value) {
  if (value == MPI_ANY_TAG) return kAnyTag;
  return value == kAnyTag ? MPI_ANY_TAG : value;
}
inline int WriteAnyTag(int tag) { return ReadAnyTag(tag); }
inline int ReadTag(int value, const char* name) {
  if (value < 0) FailNegative(ErrorClass::kTag, name, value);
  return value;
}
inline int ReadRecvTag(int value, const char* name) {
  return value == MPI_ANY_TAG ? kAnyTag : ReadTag(value, name);
}

// Memory.

template <typename Void>
Void* ReadBuffer(Void* buffer, const char* name) {
  if (buffer == MPI_IN_PLACE) Fail(ErrorClass::kBuffer, "%s cannot be MPI_IN_PLACE", name);
  return buffer;
}
template <typename Void>
Void* ReadInPlace(Void* buffer) {
  return buffer == MPI_IN_PLACE ? InPlace() : buffer;
}
inline void* ReadAttached(void* buffer) {
  return buffer == MPI_BUFFER_AUTOMATIC ? AutomaticBuffer() : buffer;
}
inline void* WriteAttached(void* buffer) {
  return buffer == AutomaticBuffer() ? MPI_BUFFER_AUTOMATIC : buffer;
}

// Arrays and strings.

template <typename T>
std::span<T> ReadSpan(T* data, const char* name, int64_t length) {
  if (length < 0)
    Fail(ErrorClass::kArg, "the length of %s is %ld, which is negative", name, length);
  if (length != 0) RequirePointer(data, name);
  return {data, static_cast<size_t>(length)};
}

template <typename Int, typename Check>
IntArray ReadIntArray(const Int* data, const char* name, int64_t length, Check check) {
  for (const Int each : ReadSpan(data, name, length)) check(each);
  return {data, static_cast<size_t>(length)};
}

template <typename C, typename Read>
auto ReadVector(const C* data, const char* name, int64_t length, Read read) {
  const std::span<const C> given = ReadSpan(data, name, length);
  std::vector<decltype(read(*data))> values;
  values.reserve(given.size());
  for (const C each : given) values.push_back(read(each));
  return values;
}

template <typename C, typename T, typename Write>
void StoreVector(std::span<C> room, const char* name, const std::vector<T>& values, Write write) {
  if (values.size() > room.size()) {
    Fail(ErrorClass::kArg, "%s has room for %zu, but there are %zu", name, room.size(),
         values.size());
  }
  for (size_t index = 0; index < values.size(); ++index) room[index] = write(values[index]);
}

// Nothing for MPI_UNWEIGHTED.
template <typename Int>
std::optional<std::span<Int>> ReadWeights(Int* data, const char* name, int64_t length) {
  if (data == MPI_UNWEIGHTED) return std::nullopt;
  return ReadSpan<Int>(data == MPI_WEIGHTS_EMPTY ? nullptr : data, name, length);
}

inline std::string_view ReadString(const char* text, const char* name) {
  RequirePointer(text, name);
  return text;
}
// Stores as much as fits before a zero byte, and gives its length.
int StoreString(std::span<char> room, std::string_view text);

}  // namespace mpid::lib::abi
