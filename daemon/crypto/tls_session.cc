#include "daemon/crypto/tls_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <memory>

#include "daemon/crypto/keys.h"

namespace mpid::daemon::crypto {
namespace {

constexpr std::string_view kIdentity = "mpid";
constexpr char kSuite[] = "TLS_AES_128_GCM_SHA256";
constexpr std::array<unsigned char, 2> kNumberOfSuite{0x13, 0x01};

class Session final : public TlsSession {
 public:
  Session(const std::string& secret, Role role)
      : key_(Derive(secret, "tree")), ssl_(SSL_new(Context()), SSL_free) {
    BIO* in = BIO_new(BIO_s_mem());
    BIO* out = BIO_new(BIO_s_mem());
    Require(ssl_ && in != nullptr && out != nullptr, "begin a TLS session");
    SSL_set_bio(ssl_.get(), in, out);
    SSL_set_app_data(ssl_.get(), this);
    if (role == Role::kListener) {
      SSL_set_accept_state(ssl_.get());
    } else {
      // No certificate is trusted, so a listener that shows one instead of the key fails.
      SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
      SSL_set_connect_state(ssl_.get());
    }
  }

  bool Receive(std::string_view incoming, std::string& text, std::string& outgoing) override {
    size_t count = 0;
    Require(incoming.empty() || BIO_write_ex(SSL_get_rbio(ssl_.get()), incoming.data(),
                                             incoming.size(), &count) == 1,
            "keep what has arrived");
    ERR_clear_error();
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> piece;
    while (SSL_read_ex(ssl_.get(), piece.data(), piece.size(), &count) == 1) {
      text.append(piece.data(), count);
    }
    if (SSL_get_error(ssl_.get(), 0) != SSL_ERROR_WANT_READ) return false;
    TakeOutput(outgoing);
    return true;
  }

  bool is_established() const override { return SSL_is_init_finished(ssl_.get()) == 1; }

  void Send(std::string_view text, std::string& outgoing) override {
    size_t count = 0;
    Require(SSL_write_ex(ssl_.get(), text.data(), text.size(), &count) == 1, "encrypt a message");
    TakeOutput(outgoing);
  }

 private:
  // Never freed: a worker ends without tidying up.
  static SSL_CTX* Context() {
    static SSL_CTX* const context = [] {
      OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_SSL_STRINGS, nullptr);
      SSL_CTX* made = SSL_CTX_new(TLS_method());
      // Nothing is signed, but OpenSSL 3.0 takes 3 ms a handshake to weigh its usual signatures.
      Require(made != nullptr && SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) == 1 &&
                  SSL_CTX_set_ciphersuites(made, kSuite) == 1 &&
                  SSL_CTX_set_num_tickets(made, 0) == 1 &&
                  SSL_CTX_set1_sigalgs_list(made, "ECDSA+SHA256") == 1 &&
                  SSL_CTX_set1_groups_list(made, "X25519:P-256") == 1,
              "set up TLS 1.3");
      SSL_CTX_set_psk_use_session_callback(made, OfferKey);
      SSL_CTX_set_psk_find_session_callback(made, FindKey);
      return made;
    }();
    return context;
  }

  static int FindKey(SSL* ssl, const unsigned char* /*identity*/, size_t /*size*/,
                     SSL_SESSION** session) {
    const Key& key = static_cast<const Session*>(SSL_get_app_data(ssl))->key_;
    std::unique_ptr<SSL_SESSION, decltype(&SSL_SESSION_free)> made(SSL_SESSION_new(),
                                                                   SSL_SESSION_free);
    const SSL_CIPHER* suite = SSL_CIPHER_find(ssl, kNumberOfSuite.data());
    if (!made || suite == nullptr ||
        SSL_SESSION_set1_master_key(made.get(), reinterpret_cast<const unsigned char*>(key.data()),
                                    key.size()) != 1 ||
        SSL_SESSION_set_cipher(made.get(), suite) != 1 ||
        SSL_SESSION_set_protocol_version(made.get(), TLS1_3_VERSION) != 1) {
      return 0;
    }
    *session = made.release();
    return 1;
  }

  static int OfferKey(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** identity,
                      size_t* size, SSL_SESSION** session) {
    *identity = reinterpret_cast<const unsigned char*>(kIdentity.data());
    *size = kIdentity.size();
    return FindKey(ssl, *identity, *size, session);
  }

  void TakeOutput(std::string& outgoing) {
    BIO* out = SSL_get_wbio(ssl_.get());
    const size_t start = outgoing.size();
    outgoing.resize(start + BIO_ctrl_pending(out));
    size_t count = 0;
    BIO_read_ex(out, outgoing.data() + start, outgoing.size() - start, &count);
  }

  const Key key_;
  const std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
};

}  // namespace
}  // namespace mpid::daemon::crypto

mpid::daemon::TlsSession* mpid::daemon::MpidOpenTls(const std::string* secret,
                                                    TlsSession::Role role) {
  return new crypto::Session(*secret, role);
}
