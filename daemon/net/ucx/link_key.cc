#include "daemon/net/ucx/link_key.h"

#include <cstring>

namespace mpid::daemon::ucx {

uint64_t LinkKey::NewSalt(crypto::Cipher::Mode mode) {
  uint64_t salt = 0;
  std::memcpy(&salt, crypto::RandomKey().data(), sizeof salt);
  return salt << 1 | static_cast<uint64_t>(mode);
}

LinkKey::LinkKey(const std::string& secret, const Name& name)
    : salt_(name.salt),
      token_(
          crypto::Derive(std::as_bytes(std::span(secret)), "token of link", crypto::BytesOf(name))),
      key_(crypto::Derive(std::as_bytes(std::span(secret)), "key of link", crypto::BytesOf(name))) {
}

}  // namespace mpid::daemon::ucx
