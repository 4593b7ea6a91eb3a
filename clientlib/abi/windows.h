// The constants of one-sided communication, and windows' attributes as C sees them.
#pragma once

#include <optional>

#include "clientlib/abi/values.h"
#include "clientlib/rma/window.h"

namespace mpid::lib::abi {

inline Assertions ReadAssertions(int bits, const char* name) {
  constexpr int kAll = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                       MPI_MODE_NOSUCCEED;
  if ((bits & ~kAll) != 0) {
    Fail(ErrorClass::kAssert, "%s is %d, which is not made of MPI_MODE_NO... flags", name, bits);
  }
  return {(bits & MPI_MODE_NOCHECK) != 0, (bits & MPI_MODE_NOSUCCEED) != 0};
}

inline LockType ReadLockType(int value, const char* name) {
  if (value != MPI_LOCK_SHARED && value != MPI_LOCK_EXCLUSIVE) {
    Fail(ErrorClass::kLocktype, "%s is %d, not MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", name, value);
  }
  return value == MPI_LOCK_SHARED ? LockType::kShared : LockType::kExclusive;
}

// Whether there is one.
inline bool GetAttribute(Window& window, const Keyval& key, void*& value) {
  const std::optional<void*> cached = window.attributes().Get(key);
  value = cached.value_or(nullptr);
  if (!key.predefined()) return cached.has_value();
  constexpr std::array kFlavors = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                   MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED};
  Window::AttributeValues& values = window.attribute_values();
  values = {window.own_part().size, Narrow<int>(window.own_part().unit),
            kFlavors[static_cast<size_t>(window.flavor())], MPI_WIN_UNIFIED};
  const auto name = key.predefined_name<NamedKeyval>();
  value = name == NamedKeyval::kWinBase           ? window.base()
          : name == NamedKeyval::kWinSize         ? static_cast<void*>(&values.size)
          : name == NamedKeyval::kWinDispUnit     ? &values.unit
          : name == NamedKeyval::kWinCreateFlavor ? &values.flavor
                                                  : &values.model;
  return true;
}

}  // namespace mpid::lib::abi
