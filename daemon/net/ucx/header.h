// What the transport puts before each batch or block, and how it seals the two.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "daemon/crypto/cipher.h"
#include "daemon/net/transport.h"

namespace mpid::daemon::ucx {

// `size` is how much of it is sent, and `data` is what follows it.
struct Header {
  static bool IsForBlock(size_t size);
  std::span<std::byte> BatchIn(size_t size);

  bool is_sealed() const { return tag != crypto::Cipher::Tag{}; }
  void Seal(crypto::Cipher& cipher, size_t size, std::span<std::byte> data);
  // As Cipher::Open.
  [[nodiscard]] bool Open(crypto::Cipher& cipher, size_t size, std::span<const std::byte> data,
                          std::byte* to);

  crypto::Key token;  // These two are as in LinkKey.
  uint64_t salt;
  uint64_t sender;
  uint64_t sequence;
  crypto::Cipher::Tag tag;  // All zeros unless the message is sealed.
  // Only a block's header goes on.
  Label label;
  crypto::Cipher::Tag tag_of_batch;
  std::array<std::byte, 512> batch;  // As much as there is of a short one that comes before it.
};

inline constexpr size_t kBatchHeaderBytes = offsetof(Header, label);
inline constexpr size_t kBlockHeaderBytes = offsetof(Header, batch);

}  // namespace mpid::daemon::ucx
