// The copy of a message's bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace mpid::ops {

// memcpy, without a call for the sizes that fit in a record's first line.
[[gnu::always_inline]] inline void CopyBytes(std::byte* to, const std::byte* from, uint64_t bytes) {
  if (bytes >= 8 && bytes <= 16) [[likely]] {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes > 32) {
    std::memcpy(to, from, bytes);
  } else if (bytes > 16) {
    std::memcpy(to, from, 16);
    std::memcpy(to + bytes - 16, from + bytes - 16, 16);
  } else if (bytes >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + bytes - 4, from + bytes - 4, 4);
  } else if (bytes != 0) {
    to[0] = from[0];
    to[bytes / 2] = from[bytes / 2];
    to[bytes - 1] = from[bytes - 1];
  }
}

}  // namespace mpid::ops
