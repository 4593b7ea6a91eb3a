#include "daemon/crypto/keys.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

namespace mpid::daemon::crypto {

namespace {

// Tables of old names and of errors' texts would be half of what OpenSSL adds to a job's launch.
[[gnu::constructor]] void StartOpenSsl() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ADD_ALL_DIGESTS |
                          OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS,
                      nullptr);
}

}  // namespace

void Require(bool has_succeeded, const char* what) {
  if (has_succeeded) return;
  std::array<char, 256> code{};
  ERR_error_string_n(ERR_get_error(), code.data(), code.size());
  throw std::runtime_error(std::string("OpenSSL cannot ") + what + " (" + code.data() +
                           "); `openssl errstr` explains that code");
}

Key Derive(std::span<const std::byte> secret, std::string_view purpose,
           std::span<const std::byte> context) {
  std::vector<unsigned char> message(purpose.begin(), purpose.end());
  message.push_back(0);
  for (const std::byte byte : context) message.push_back(static_cast<unsigned char>(byte));
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  Require(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), message.data(),
               message.size(), digest.data(), nullptr) != nullptr,
          "derive a key");
  Key key{};
  std::memcpy(key.data(), digest.data(), key.size());
  return key;
}

Key RandomKey() {
  Key key{};
  Require(RAND_bytes(reinterpret_cast<unsigned char*>(key.data()), key.size()) == 1,
          "draw random bytes");
  return key;
}

bool IsSame(const Key& one, const Key& other) {
  return CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace mpid::daemon::crypto
