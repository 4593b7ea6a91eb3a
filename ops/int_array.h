// A view of the program's counts or displacements, which are integers of 32 or of 64 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace mpid::ops {

class IntArray {
 public:
  IntArray() = default;
  template <typename Int>
    requires(sizeof(Int) == sizeof(int32_t) || sizeof(Int) == sizeof(int64_t))
  IntArray(const Int* data, size_t size)
      : data_(data), size_(size), wide_(sizeof(Int) == sizeof(int64_t)) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t operator[](size_t index) const {
    if (!wide_) return static_cast<const int32_t*>(data_)[index];
    int64_t value = 0;  // Copied, because it may be a long or a long long.
    std::memcpy(&value, static_cast<const int64_t*>(data_) + index, sizeof value);
    return value;
  }

 private:
  const void* data_ = nullptr;
  size_t size_ = 0;
  bool wide_ = false;
};

}  // namespace mpid::ops
