// What the parts of the tool interface share (MPI 5.0, 16.3): its lifetime, constants and handles.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clientlib/core/error.h"

namespace mpid::lib::tools {

// A handle's value. None is used twice, so a stale one is always caught.
using Id = uintptr_t;
inline constexpr Id kNoId = 0;
inline constexpr Id kAllHandles = UINTPTR_MAX;
Id NewId();

// Those of the standard's constants that are in use.
enum class Verbosity : uint8_t { kUserBasic, kTunerBasic, kTunerDetail };
enum class Binding : uint8_t { kNoObject };
enum class Scope : uint8_t { kConstant, kReadonly, kLocal };
enum class PvarClass : uint8_t { kLevel, kSize, kCounter, kAggregate, kOther };
enum class Safety : uint8_t { kNone, kMpiRestricted, kThreadSafe, kAsyncSignalSafe, kOther };
enum class SourceOrder : uint8_t { kOrdered };

// The categories. The first holds the others.
enum class Category : uint8_t { kAll, kEngine, kLaunch, kFaults, kTracing, kMessages };

// The start of each variable's, event's and category's description.
struct Item {
  std::string name;
  std::string description;
  Category category = Category::kAll;
  Verbosity verbosity = Verbosity::kUserBasic;
};

void Initialize(ThreadLevel level);
void Finalize();
void RequireInitialized();

// Stores as much as fits in `*length`, and sets that to what was stored with its zero byte. Without
// room, it gives the room that is needed.
void StoreText(std::string_view text, char* room, int* length);
// For memory that a call reads or fills in.
void RequireBuffer(const void* buffer);

template <typename T>
const T& At(const std::vector<T>& items, int index) {
  if (index < 0 || index >= std::ssize(items)) Fail(ErrorClass::kToolInvalidIndex, "no such index");
  return items[index];
}

template <typename T>
int IndexOf(const std::vector<T>& items, std::string_view name) {
  for (int index = 0; index < std::ssize(items); ++index) {
    if (items[index].name == name) return index;
  }
  Fail(ErrorClass::kToolInvalidName, "no such name");
}

template <typename T>
T& Lookup(std::map<Id, T>& objects, Id id, ErrorClass otherwise = ErrorClass::kToolInvalidHandle) {
  const auto found = objects.find(id);
  if (found == objects.end()) Fail(otherwise, "no such handle");
  return found->second;
}

// An enumeration's values are the places of its names.
struct Enumeration {
  std::string name;
  std::vector<std::string> items;
};
Id AddEnumeration(Enumeration enumeration);
const Enumeration& EnumerationOf(Id id);

}  // namespace mpid::lib::tools
