// Copies of short blocks. A call of memcpy costs several times what moving a few words does, so a
// loop over blocks of one length is compiled once for each class of length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace mpid::ops {

// Calls body(copy), where copy(to, from) moves `bytes` bytes, which are more than 0.
template <typename Body>
[[gnu::always_inline]] inline void WithBlockCopy(uint64_t bytes, Body body) {
  const auto exactly = [&]<size_t kBytes>() {
    body([](std::byte* to, const std::byte* from) { std::memcpy(to, from, kBytes); });
  };
  // Two moves that overlap cover any length up to twice theirs.
  const auto up_to_twice = [&]<size_t kBytes>() {
    body([last = bytes - kBytes](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, kBytes);
      std::memcpy(to + last, from + last, kBytes);
    });
  };
  if (bytes == 8) return exactly.template operator()<8>();
  if (bytes == 4) return exactly.template operator()<4>();
  if (bytes == 16) return exactly.template operator()<16>();
  if (bytes > 64) {
    return body([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  }
  if (bytes > 32) return up_to_twice.template operator()<32>();
  if (bytes > 16) return up_to_twice.template operator()<16>();
  if (bytes > 8) return up_to_twice.template operator()<8>();
  if (bytes > 4) return up_to_twice.template operator()<4>();
  if (bytes > 1) return up_to_twice.template operator()<2>();
  return exactly.template operator()<1>();
}

inline std::byte* AtAddress(uint64_t address) { return reinterpret_cast<std::byte*>(address); }

inline void CopyBlock(uint64_t to, uint64_t from, uint64_t bytes) {
  WithBlockCopy(bytes, [=](auto copy) { copy(AtAddress(to), AtAddress(from)); });
}

// Copies `count` blocks of `bytes` bytes, each side's a stride apart.
inline void CopyStrided(uint64_t to, uint64_t to_stride, uint64_t from, uint64_t from_stride,
                        uint64_t bytes, uint64_t count) {
  WithBlockCopy(bytes, [=](auto copy) mutable {
#pragma GCC unroll 4
    for (; count > 0; --count, to += to_stride, from += from_stride) {
      copy(AtAddress(to), AtAddress(from));
    }
  });
}

}  // namespace mpid::ops
