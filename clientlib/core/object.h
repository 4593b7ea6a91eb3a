// The base of everything that a program can have a handle to. An object lives while the program has
// a handle to it or the library has a RefPtr. The library's lock guards the counts.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "clientlib/core/constants.h"
#include "clientlib/core/handle_table.h"

namespace mpid::lib {

class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  void Retain() const { ++references_; }
  void Release() const {
    if (--references_ == 0) const_cast<Object*>(this)->Destroy();
  }

  // Whether it would outlive one Release.
  bool shared() const { return references_ > 1; }

  bool predefined() const { return id_ != 0 && id_ < HandleTable::kFirstId; }
  // Which one, for a predefined object.
  template <typename Name>
  Name predefined_name() const {
    return static_cast<Name>(id_ - 1);
  }
  // Not 0 once the program has had a handle to it.
  HandleId id() const { return id_; }

  // Counts one more handle in the program's hands, or one fewer. Not for predefined objects.
  [[gnu::always_inline]] HandleId AddHandle(HandleKind kind) {
    HandleTable::Slot& slot =
        id_ == 0 ? HandleTable::Occupy(kind, this) : HandleTable::At(kind, id_);
    if (slot.handles++ == 0) Retain();
    return id_ = slot.id;
  }
  void DropHandle(HandleKind kind) {
    HandleTable::Slot& slot = HandleTable::At(kind, id_);
    if (slot.handles != 0 && --slot.handles == 0) Release();
  }
  uint32_t handle_count(HandleKind kind) const {
    return id_ < HandleTable::kFirstId ? 0 : HandleTable::At(kind, id_).handles;
  }

 protected:
  constexpr Object() = default;
  // A predefined object, which is never destroyed.
  template <typename Name>
    requires std::is_enum_v<Name>
  constexpr explicit Object(Name name) : references_(1), id_(static_cast<HandleId>(name) + 1) {}
  virtual ~Object() {
    if (id_ >= HandleTable::kFirstId) HandleTable::Vacate(HandleTable::KindOf(id_), id_);
  }

  // Runs when the last reference goes. An override that keeps the object calls RenewId.
  [[gnu::hot]] virtual void Destroy() { delete this; }
  // Keeps the slot that it must have, but no earlier handle names it any more.
  void RenewId(HandleKind kind) { id_ = HandleTable::Renew(kind, id_); }
  // AddHandle, for the first after RenewId.
  HandleId Reissue(HandleKind kind) {
    HandleTable::At(kind, id_).handles = references_ = 1;
    return id_;
  }

 private:
  mutable uint32_t references_ = 0;
  HandleId id_ = 0;
};

// Shares in keeping an object alive. Any pointer to a live object converts to one.
template <typename T>
class RefPtr {
 public:
  constexpr RefPtr() = default;
  RefPtr(T* object) : object_(object) {  // NOLINT(google-explicit-constructor)
    if (object_ != nullptr) object_->Retain();
  }
  RefPtr(const RefPtr& other) : RefPtr(other.object_) {}
  RefPtr(RefPtr&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <typename U>
    requires std::convertible_to<U*, T*>
  RefPtr(RefPtr<U> other)  // NOLINT(google-explicit-constructor)
      : object_(std::exchange(other.object_, nullptr)) {}
  RefPtr& operator=(RefPtr other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~RefPtr() {
    if (object_ != nullptr) object_->Release();
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  template <typename U>
  friend class RefPtr;

  T* object_ = nullptr;
};

template <typename T, typename... Args>
RefPtr<T> MakeRef(Args&&... args) {
  return new T(std::forward<Args>(args)...);
}

// Null unless the program holds `id` as a handle to a T. Predefined objects are not found here.
template <typename T>
[[gnu::always_inline]] inline T* FindObject(HandleId id) {
  const HandleTable::Slot* slot = HandleTable::Find(T::kKind, id);
  if (slot == nullptr || slot->handles == 0) return nullptr;
  if (slot->object == nullptr) __builtin_unreachable();
  return static_cast<T*>(slot->object);
}

}  // namespace mpid::lib
