// Between handles and objects. A handle holds the ABI's constant for a null or predefined one, and
// otherwise the object's HandleId.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clientlib/abi/values.h"
#include "clientlib/core/object.h"
#include "clientlib/core/views.h"

namespace mpid::lib::abi {

template <typename T>
concept HasPredefined = requires { typename T::Name; };

inline uint32_t Bits(int handle) { return static_cast<uint32_t>(handle); }
// For handles that are declared as pointers. One that is too large for any handle names nothing.
inline uint32_t Bits(const void* handle) {
  const auto value = reinterpret_cast<uintptr_t>(handle);
  return value <= UINT32_MAX ? static_cast<uint32_t>(value) : UINT32_MAX;
}
template <typename C>
uint32_t BitsAt(const C* handle) {
  return handle != nullptr ? Bits(*handle) : 0;
}
template <typename C>
C FromBits(uint32_t bits) {
  if constexpr (std::is_pointer_v<C>) {
    return reinterpret_cast<C>(uintptr_t{bits});
  } else {
    return static_cast<C>(bits);
  }
}
// A handle as Fortran and MPI_Comm_toint have it, and back.
template <typename C>
int ToInt(C handle) {
  return static_cast<int>(Bits(handle));
}
template <typename C>
C FromInt(int number) {
  return FromBits<C>(Bits(number));
}
template <typename C>
C Null(HandleKind kind) {
  return FromBits<C>(Encode(kind));
}

[[noreturn, gnu::cold]] void FailHandle(HandleKind kind, const char* name, uint32_t bits);

template <typename T, typename C>
[[gnu::always_inline]] inline bool IsPredefined(C handle) {
  typename T::Name name{};
  return Decode(Bits(handle), name);
}

// Of an operation, and a datatype that may be null.
template <typename Op, typename C, typename Datatype>
[[gnu::always_inline]] inline bool IsPredefinedFor(C handle, const Datatype* type) {
  typename Op::Name name{};
  return type != nullptr && Decode(Bits(handle), name) && Op::Suits(name, *type);
}

// Null unless `bits` name a T.
template <typename T>
[[gnu::always_inline]] inline T* Find(uint32_t bits) {
  if constexpr (HasPredefined<T>) {
    if (typename T::Name name{}; bits < HandleTable::kFirstId) [[likely]] {
      return Decode(bits, name) ? T::Named(name) : nullptr;
    }
  }
  if constexpr (T::kKind == HandleKind::kKeyval) {
    const HandleTable::Slot* slot = HandleTable::Find(T::kKind, bits);
    return slot != nullptr ? static_cast<T*>(slot->object) : nullptr;
  }
  return FindObject<T>(bits);
}

// For a shortcut: also null for an object that has yet to be made or committed.
template <typename T, typename C>
[[gnu::always_inline]] inline T* Glance(C handle) {
  if constexpr (requires { T::NamedIfMade({}); }) {
    if (typename T::Name name{}; Decode(Bits(handle), name)) [[likely]] {
      return T::NamedIfMade(name);
    }
  }
  if constexpr (T::kKind == HandleKind::kDatatype) {
    T* type = FindObject<T>(Bits(handle));
    return type != nullptr && type->committed() ? type : nullptr;
  }
  return Find<T>(Bits(handle));
}

template <typename T, typename C>
[[gnu::always_inline]] inline T& Read(C handle, const char* name) {
  T* object = Find<T>(Bits(handle));
  if (object == nullptr) FailHandle(T::kKind, name, Bits(handle));
  return *object;
}

template <typename T, typename C>
T* ReadOptional(C handle, const char* name) {
  return handle == Null<C>(T::kKind) ? nullptr : &Read<T>(handle, name);
}

template <typename T, typename C>
[[gnu::always_inline]] inline T& ReadCommitted(C handle, const char* name) {
  T& type = Read<T>(handle, name);
  if (!type.committed()) Fail(ErrorClass::kType, "%s is not committed: call MPI_Type_commit", name);
  return type;
}

template <typename T, typename C>
HandleVariable<T> ReadVariable(C* handle, const char* name, bool may_be_null) {
  RequirePointer(handle, name);
  T* object = may_be_null ? ReadOptional<T>(*handle, name) : &Read<T>(*handle, name);
  return {object, handle, Encode(T::kKind)};
}

template <typename T, typename C>
HandleVariable<T> ReadToFree(C* handle, const char* name) {
  const HandleVariable<T> variable = ReadVariable<T>(handle, name, false);
  // Calls give out predefined groups and error handlers as handles for the program to free.
  if (T::kKind != HandleKind::kGroup && T::kKind != HandleKind::kErrhandler &&
      variable->predefined()) {
    Fail(ErrorClassFor(T::kKind), "%s is predefined, and cannot be freed", name);
  }
  return variable;
}

template <typename T, typename C>
HandleArray<T> ReadHandles(C* handles, const char* name, int64_t length) {
  const HandleArray<T> array(handles, ReadSpan(handles, name, length).size(), Encode(T::kKind),
                             name);
  // All are checked before the call changes any.
  for (size_t index = 0; index < array.size(); ++index) array[index];
  return array;
}

// Gives the program one more handle to free.
template <typename C, typename T>
[[gnu::always_inline]] inline C Write(T* object) {
  if (object == nullptr) return Null<C>(T::kKind);
  if constexpr (HasPredefined<T>) {
    if (object->predefined()) {
      return FromBits<C>(Encode(object->template predefined_name<typename T::Name>()));
    }
  }
  return FromBits<C>(object->AddHandle(T::kKind));
}
template <typename C, typename T>
[[gnu::always_inline]] inline C Write(const RefPtr<T>& object) {
  return Write<C>(object.get());
}

// A handle that is good during a callback, even if the program has freed its own.
template <typename C, typename T>
class LentHandle {
 public:
  explicit LentHandle(T* object) : object_(object), handle_(Write<C>(object)) {}
  LentHandle(const LentHandle&) = delete;
  LentHandle& operator=(const LentHandle&) = delete;
  ~LentHandle() {
    if (object_ && !object_->predefined()) object_->DropHandle(T::kKind);
  }

  C& get() { return handle_; }

 private:
  RefPtr<T> object_;
  C handle_;
};

}  // namespace mpid::lib::abi
