// The key of one direction of a data link. It is derived from the receiver's secret, and serves
// nothing but that link.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/crypto/cipher.h"
#include "daemon/crypto/keys.h"

namespace mpid::daemon::ucx {

class LinkKey {
 public:
  struct Name {
    uint64_t sender;
    uint64_t receiver;
    // The sender's choice, since workers of jobs that follow each other may have one number. Its
    // lowest bit is the cipher's mode.
    uint64_t salt;
  };

  static uint64_t NewSalt(crypto::Cipher::Mode mode);
  LinkKey(const std::string& secret, const Name& name);

  uint64_t salt() const { return salt_; }
  // Each message shows it. RDMA has no connections that could be admitted instead.
  const crypto::Key& token() const { return token_; }
  // Always for the same use.
  crypto::Cipher& cipher(crypto::Cipher::Use use) {
    return cipher_ ? *cipher_
                   : cipher_.emplace(key_, static_cast<crypto::Cipher::Mode>(salt_ & 1), use);
  }

 private:
  uint64_t salt_;
  crypto::Key token_;
  crypto::Key key_;
  std::optional<crypto::Cipher> cipher_;
};

}  // namespace mpid::daemon::ucx
