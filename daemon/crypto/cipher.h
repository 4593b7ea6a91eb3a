// Encrypts and authenticates numbered messages under one key, by AES-128.
#pragma once

#include <openssl/evp.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "daemon/crypto/keys.h"

namespace mpid::daemon::crypto {

// It throws std::runtime_error if OpenSSL fails.
class Cipher {
 public:
  using Tag = Key;
  enum class Mode : uint8_t { kGcm, kOcb };  // Each key must keep to one.
  enum class Use : uint8_t { kSeal, kOpen };

  // As timed at the first call. Either may be twice as quick as the other, by the processor and the
  // version of OpenSSL. Under FIPS there is only GCM.
  static Mode QuickerMode();

  Cipher(const Key& key, Mode mode, Use use);

  // In place. No `number` may be sealed twice. The tag also covers `shown`, which is not encrypted.
  Tag Seal(uint64_t number, std::span<const std::byte> shown, std::span<std::byte> text);
  // `to` may be where the text is. False unless all is as it was sealed, and then what it has
  // written must not be used.
  [[nodiscard]] bool Open(uint64_t number, std::span<const std::byte> shown,
                          std::span<const std::byte> text, std::byte* to, Tag tag);

 private:
  // Whether the tag is right, if one is expected.
  bool Run(uint64_t number, std::span<const std::byte> shown, std::span<const std::byte> text,
           std::byte* to, Tag* expected);

  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_;
};

}  // namespace mpid::daemon::crypto
