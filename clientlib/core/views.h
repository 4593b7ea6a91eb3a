// Views of the program's own arrays and variables, which hide their width and their ABI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "clientlib/core/object.h"
#include "clientlib/core/status.h"
#include "ops/int_array.h"

namespace mpid::lib {

using ops::IntArray;

// Handles that the call may free. None is predefined.
template <typename T>
class HandleArray {
 public:
  // A handle wider than 32 bits has its value in its first four bytes.
  template <typename Handle>
  HandleArray(const Handle* data, size_t size, uint32_t null, const char* name)
      : data_(reinterpret_cast<std::byte*>(const_cast<Handle*>(data))),
        size_(size),
        stride_(sizeof(Handle)),
        null_(null),
        name_(name) {}

  size_t size() const { return size_; }
  // Null for the null handle. Throws for one that is not live.
  T* operator[](size_t index) const {
    const uint32_t bits = BitsAt(index);
    if (bits == null_) return nullptr;
    T* object = FindObject<T>(bits);
    if (object == nullptr) FailBadHandle(T::kKind, name_, bits);
    return object;
  }
  // Frees the handle there, which may destroy its `object`, and makes it null.
  void Clear(size_t index, T& object) const {
    std::memcpy(data_ + index * stride_, &null_, sizeof null_);
    object.DropHandle(T::kKind);
  }
  // The same if the handle is live and `wanted` accepts its object. Otherwise false.
  template <typename Predicate>
  bool ClearIf(size_t index, Predicate wanted) const {
    HandleTable::Slot* slot = HandleTable::Find(T::kKind, BitsAt(index));
    if (slot == nullptr || slot->handles == 0) [[unlikely]] {
      return false;
    }
    auto& object = *static_cast<T*>(slot->object);
    if (!wanted(object)) return false;
    std::memcpy(data_ + index * stride_, &null_, sizeof null_);
    if (--slot->handles == 0) object.Release();
    return true;
  }

 private:
  uint32_t BitsAt(size_t index) const {
    uint32_t bits = 0;
    std::memcpy(&bits, data_ + index * stride_, sizeof bits);
    return bits;
  }

  std::byte* data_;
  size_t size_;
  uint32_t stride_;
  uint32_t null_;
  const char* name_;
};

// One handle that the call may free.
template <typename T>
class HandleVariable {
 public:
  HandleVariable(T* object, void* handle, uint32_t null)
      : object_(object), handle_(handle), null_(null) {}

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

  // Frees the handle, which may destroy its object, and makes it null.
  void Clear() const {
    std::memcpy(handle_, &null_, sizeof null_);
    if (!object_->predefined()) object_->DropHandle(T::kKind);
  }

 private:
  T* object_;
  void* handle_;
  uint32_t null_;
};

// Statuses to fill in, or MPI_STATUSES_IGNORE.
class StatusArray {
 public:
  using Store = void (*)(void* data, size_t index, const Status& status);

  StatusArray() = default;
  StatusArray(void* data, Store store) : data_(data), store_(store) {}

  bool ignored() const { return data_ == nullptr; }
  void Set(size_t index, const Status& status) const {
    if (!ignored()) store_(data_, index, status);
  }

 private:
  void* data_ = nullptr;
  Store store_ = nullptr;
};

}  // namespace mpid::lib
