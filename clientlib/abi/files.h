// Checks and conversions of the arguments of MPI-IO.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include "clientlib/abi/callbacks.h"
#include "clientlib/io/file.h"

namespace mpid::lib::abi {

inline constexpr std::pair<int, bool AccessMode::*> kModeBits[] = {
    {MPI_MODE_RDONLY, &AccessMode::read_only},
    {MPI_MODE_WRONLY, &AccessMode::write_only},
    {MPI_MODE_RDWR, &AccessMode::read_write},
    {MPI_MODE_CREATE, &AccessMode::create},
    {MPI_MODE_EXCL, &AccessMode::exclusive},
    {MPI_MODE_DELETE_ON_CLOSE, &AccessMode::delete_on_close},
    {MPI_MODE_UNIQUE_OPEN, &AccessMode::unique_open},
    {MPI_MODE_APPEND, &AccessMode::append},
    {MPI_MODE_SEQUENTIAL, &AccessMode::sequential},
};

inline int WriteAmode(const AccessMode& mode) {
  int value = 0;
  for (const auto& [bit, member] : kModeBits) value |= mode.*member ? bit : 0;
  return value;
}

inline AccessMode ReadAmode(int value, const char* name) {
  AccessMode mode;
  for (const auto& [bit, member] : kModeBits) mode.*member = (value & bit) != 0;
  if (WriteAmode(mode) != value) {
    Fail(ErrorClass::kAmode, "%s is %#x, which has bits that are no mode of a file", name, value);
  }
  return mode;
}

inline Whence ReadWhence(int value, const char* name) {
  if (value == MPI_SEEK_SET) return Whence::kSet;
  if (value == MPI_SEEK_CUR) return Whence::kCurrent;
  if (value == MPI_SEEK_END) return Whence::kEnd;
  Fail(ErrorClass::kArg, "%s is %d, not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", name, value);
}

inline int64_t ReadViewDisplacement(MPI_Offset value) {
  if (value == MPI_DISPLACEMENT_CURRENT) return kDisplacementCurrent;
  return value == kDisplacementCurrent ? value + 1 : value;  // As wrong, but not taken for that.
}

template <typename Count>
ConversionFunction ReadConversionFunction(int (*function)(void*, MPI_Datatype, Count, void*,
                                                          MPI_Offset, void*),
                                          const char* /*name*/) {
  const auto adapter = [](AnyFunction any, void* memory, Datatype& type, int64_t count, void* file,
                          int64_t position, void* extra_state) {
    LentHandle<MPI_Datatype, Datatype> handle(&type);
    return ReadError(Call<decltype(function)>(any, memory, handle.get(), static_cast<Count>(count),
                                              file, position, extra_state));
  };
  return {{Erase(function), adapter}, std::numeric_limits<Count>::max()};
}

inline ExtentFunction ReadExtentFunction(MPI_Datarep_extent_function* function, const char* name) {
  return {EraseRequired(function, name),
          [](AnyFunction any, Datatype& type, int64_t& extent, void* extra_state) {
            LentHandle<MPI_Datatype, Datatype> handle(&type);
            return ReadError(
                Call<MPI_Datarep_extent_function*>(any, handle.get(), &extent, extra_state));
          }};
}

}  // namespace mpid::lib::abi
