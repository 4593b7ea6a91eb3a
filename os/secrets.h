#pragma once

#include <cstddef>
#include <span>

namespace mpid::os {

// Takes as long wherever they differ.
inline bool IsSameSecret(std::span<const char> shown, std::span<const char> secret) {
  if (shown.size() != secret.size()) return false;
  unsigned difference = 0;
  for (size_t at = 0; at < secret.size(); ++at) difference |= shown[at] ^ secret[at];
  return difference == 0;
}

}  // namespace mpid::os
