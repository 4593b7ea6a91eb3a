// An MPI_Info: text keys and values, in the order in which they were first set.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clientlib/core/object.h"

namespace mpid::lib {

class Info final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kInfo;
  using Name = NamedInfo;
  static Info* Named(Name name);

  // The same in every ABI.
  static constexpr size_t kLongestKey = 255;
  static constexpr size_t kLongestValue = 1024;

  struct Entry {
    std::string key;
    std::string value;
  };

  Info() = default;
  explicit Info(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  const std::vector<Entry>& entries() const { return entries_; }
  const std::string& KeyAt(int place) const;
  // All three throw for a key that is empty or too long.
  std::optional<std::string_view> Get(std::string_view key) const;
  void Set(std::string_view key, std::string_view value);
  void Delete(std::string_view key);

 private:
  explicit Info(Name name) : Object(name) {}

  // The number of entries if there is none with `key`.
  size_t PlaceOf(std::string_view key) const;

  std::vector<Entry> entries_;
};

// For an argument that may be MPI_INFO_NULL.
inline std::optional<std::string_view> Hint(const Info* info, std::string_view key) {
  return info != nullptr ? info->Get(key) : std::nullopt;
}

// For names that are URIs, which programs write in either case.
bool EqualIgnoringCase(std::string_view a, std::string_view b);

// The kinds of memory that buffers may be in: the host's, however it was allocated.
inline constexpr std::string_view kMemoryKindsKey = "mpi_memory_alloc_kinds";
inline constexpr std::string_view kMemoryKinds = "mpi,system";
// Those in a list with commas that are among them, or restrictions of them.
std::string SupportedMemoryKinds(std::string_view kinds);

}  // namespace mpid::lib
