// How data is represented in a file (MPI 5.0, section 14.5). Conversions run in the rank.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "clientlib/core/callback.h"
#include "clientlib/datatype/datatype.h"

namespace mpid::lib {

// `count` and `position` are in basic items.
struct ConversionFunction : Callback<ErrorClass(void* memory, Datatype& type, int64_t count,
                                                void* file, int64_t position, void* extra_state)> {
  int64_t largest_count = 0;  // For one call.
};
using ExtentFunction = Callback<ErrorClass(Datatype& type, int64_t& extent, void* extra_state)>;

struct Datarep {
  enum class Kind : uint8_t { kNative, kExternal32, kRegistered };

  // These two throw for a name that is unknown, or taken. A representation lasts for good.
  static const Datarep& Named(std::string_view name);
  static void Register(std::string_view name, ConversionFunction read, ConversionFunction write,
                       ExtentFunction extent, void* extra_state, size_t longest_name);

  // The same type, with each basic item as large as it is in the file.
  RefPtr<Datatype> InFile(Datatype& type) const;

  // If not, bytes move as they are, and the rest is not for use.
  bool Converts(bool writing) const {
    return kind == Kind::kExternal32 || static_cast<bool>(writing ? write : read);
  }
  int64_t SizeInFile(Datatype& type) const;
  void Encode(const void* memory, int64_t count, Datatype& type, std::byte* file) const;
  // Converts the whole items among `file_bytes`, and returns how many bytes they are in memory.
  int64_t Decode(std::byte* file, int64_t file_bytes, void* memory, int64_t count,
                 Datatype& type) const;

  std::string name;
  Kind kind = Kind::kNative;
  ConversionFunction read;
  ConversionFunction write;
  ExtentFunction extent;
  void* extra_state = nullptr;
};

}  // namespace mpid::lib
