// Links between objects in the segment. Each process maps the segment at an address of its own, so
// a link is an offset from its start.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "shm/check.h"

namespace mpid::shm {

// Where this process has mapped its one segment. Set by Segment.
inline std::byte* segment_base = nullptr;

template <typename T>
class Ref {
 public:
  constexpr Ref() = default;
  constexpr explicit Ref(uint64_t offset) : offset_(offset) {}
  template <typename U>
    requires std::is_convertible_v<U*, T*>
  constexpr Ref(Ref<U> other) : offset_(other.offset()) {}  // NOLINT(google-explicit-constructor)

  // `object` must lie in the segment.
  static Ref To(T* object) {
    return Ref(static_cast<uint64_t>(reinterpret_cast<const std::byte*>(object) - segment_base));
  }

  // Not null for a null link: test the link itself.
  T* get() const { return reinterpret_cast<T*>(segment_base + offset_); }
  T* operator->() const { return &**this; }
  T& operator*() const {
    Assert(offset_ != 0, "a link to an object, not a null one");
    return *get();
  }

  constexpr uint64_t offset() const { return offset_; }
  constexpr explicit operator bool() const { return offset_ != 0; }
  constexpr bool operator==(const Ref&) const = default;

 private:
  uint64_t offset_ = 0;  // The segment's header is at 0, and nothing links to it.
};

template <typename T>
Ref<T> RefTo(T* object) {
  return Ref<T>::To(object);
}

inline constexpr size_t kCacheLine = 64;

constexpr uint64_t RoundUp(uint64_t value, uint64_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

}  // namespace mpid::shm
