#include "daemon/service/certificate_check.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/str_cat.h"

namespace mpid::daemon {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> Reader(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree};
}

Owned<X509> NextCertificate(BIO* reader) {
  return {PEM_read_bio_X509(reader, nullptr, nullptr, nullptr), X509_free};
}

}  // namespace

absl::Status CheckCredentials(const proto::Credentials& credentials) {
  const Owned<X509> certificate = NextCertificate(Reader(credentials.certificate).get());
  char no_password[] = "";
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(Reader(credentials.key).get(), nullptr, nullptr, no_password),
      EVP_PKEY_free);
  if (!certificate || !key || X509_check_private_key(certificate.get(), key.get()) != 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        proto::kCertificateFile, " and ", proto::kKeyFile, " are not a certificate and its key"));
  }
  const Owned<X509_STORE> trusted(X509_STORE_new(), X509_STORE_free);
  const Owned<BIO> authorities = Reader(credentials.authority);
  while (const Owned<X509> authority = NextCertificate(authorities.get())) {
    X509_STORE_add_cert(trusted.get(), authority.get());
  }
  X509_VERIFY_PARAM_set1_host(X509_STORE_get0_param(trusted.get()), proto::kCertifiedName, 0);
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), trusted.get(), certificate.get(), nullptr);
  if (X509_verify_cert(check.get()) == 1) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(proto::kCertificateFile, " is not valid under ", proto::kAuthorityFile, ": ",
                   X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
}

}  // namespace mpid::daemon
