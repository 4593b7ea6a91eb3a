// Keys and proofs that come from a secret. None of them tells anything of the secret or of another.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace mpid::daemon::crypto {

// These throw std::runtime_error if OpenSSL fails.

using Key = std::array<std::byte, 16>;

// By HMAC-SHA-256. `secret` is random.
Key Derive(std::span<const std::byte> secret, std::string_view purpose,
           std::span<const std::byte> context = {});
inline Key Derive(std::string_view secret, std::string_view purpose) {
  return Derive(std::as_bytes(std::span(secret)), purpose);
}

Key RandomKey();
// Takes as long wherever they differ.
bool IsSame(const Key& one, const Key& other);

// With OpenSSL's reason. `what` completes "OpenSSL cannot".
void Require(bool has_succeeded, const char* what);

template <typename T>
std::span<const std::byte> BytesOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

}  // namespace mpid::daemon::crypto
