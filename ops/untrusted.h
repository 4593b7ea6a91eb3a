// For checking what has come from the network, before anything follows it.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include "ops/names.h"

namespace mpid::ops {

// Whether [offset, offset + bytes) ends by `limit`, although the sum may wrap.
constexpr bool EndsBy(uint64_t offset, uint64_t bytes, uint64_t limit) {
  return offset <= limit && bytes <= limit - offset;
}

// Reading a bool that is neither 0 nor 1 is undefined.
template <typename... Flags>
bool AreFlags(const Flags&... flags) {
  const auto is_flag = [](const bool& flag) {
    uint8_t byte = 0;
    std::memcpy(&byte, &flag, sizeof byte);
    return byte <= 1;
  };
  return (is_flag(flags) && ...);
}

// It ends the job. `what` is as "a fragment that no receive awaits".
[[noreturn, gnu::cold]] inline void RefuseFrom(ProcessId sender, const char* what) {
  throw std::runtime_error("malformed data has come from the network, in the name of rank " +
                           std::to_string(sender.rank) + ": " + what);
}

}  // namespace mpid::ops
