#include "daemon/crypto/cipher.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace mpid::daemon::crypto {

Cipher::Mode Cipher::QuickerMode() {
  static const Mode quicker = [] {
    std::vector<std::byte> sample(64 << 10);
    const auto best_time = [&sample](Mode mode) {
      using Clock = std::chrono::steady_clock;
      Cipher cipher(RandomKey(), mode, Use::kSeal);
      Clock::duration best = Clock::duration::max();
      for (uint64_t number = 0; number < 4; ++number) {
        const Clock::time_point start = Clock::now();
        cipher.Seal(number, {}, sample);
        best = std::min(best, Clock::now() - start);
      }
      return best;
    };
    try {
      return best_time(Mode::kOcb) < best_time(Mode::kGcm) ? Mode::kOcb : Mode::kGcm;
    } catch (const std::runtime_error&) {
      return Mode::kGcm;
    }
  }();
  return quicker;
}

Cipher::Cipher(const Key& key, Mode mode, Use use)
    : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  const EVP_CIPHER* kind = mode == Mode::kGcm ? EVP_aes_128_gcm() : EVP_aes_128_ocb();
  Require(context_ && EVP_CipherInit_ex(context_.get(), kind, nullptr,
                                        reinterpret_cast<const unsigned char*>(key.data()), nullptr,
                                        use == Use::kSeal ? 1 : 0) == 1,
          "set up AES");
}

bool Cipher::Run(uint64_t number, std::span<const std::byte> shown, std::span<const std::byte> text,
                 std::byte* to, Tag* expected) {
  EVP_CIPHER_CTX* context = context_.get();
  std::array<unsigned char, 12> nonce{};
  std::memcpy(nonce.data(), &number, sizeof number);
  auto* const out = reinterpret_cast<unsigned char*>(to);
  int written = 0;
  const auto update = [&](std::span<const std::byte> from, unsigned char* into) {
    written = 0;
    return from.empty() || EVP_CipherUpdate(context, into, &written,
                                            reinterpret_cast<const unsigned char*>(from.data()),
                                            static_cast<int>(from.size())) == 1;
  };
  Require(EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, nonce.data(), -1) == 1 &&
              (expected == nullptr || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG,
                                                          sizeof(Tag), expected->data()) == 1) &&
              update(shown, nullptr) && update(text, out),
          "run AES");
  return EVP_CipherFinal_ex(context, out + written, &written) == 1;
}

Cipher::Tag Cipher::Seal(uint64_t number, std::span<const std::byte> shown,
                         std::span<std::byte> text) {
  Tag tag{};
  Require(
      Run(number, shown, text, text.data(), nullptr) &&
          EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, sizeof tag, tag.data()) == 1,
      "seal a message");
  return tag;
}

bool Cipher::Open(uint64_t number, std::span<const std::byte> shown,
                  std::span<const std::byte> text, std::byte* to, Tag tag) {
  return Run(number, shown, text, to, &tag);
}

}  // namespace mpid::daemon::crypto
