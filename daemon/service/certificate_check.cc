#include "daemon/service/certificate_check.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace mpid::daemon {
namespace {

constexpr int kDaysOfWarning = 30;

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

std::vector<std::string> ExpiryWarnings(const proto::Credentials& credentials) {
  std::vector<std::string> warnings;
  for (const auto& [name, text] : {std::pair(+proto::kCertificateFile, &credentials.certificate),
                                   std::pair(+proto::kAuthorityFile, &credentials.authority)}) {
    const Owned<X509> certificate = NextCertificate(Reader(*text).get());
    int days = 0;
    int seconds = 0;
    ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(certificate.get()));
    if (days >= kDaysOfWarning) continue;
    const std::string when = days < 0 || seconds < 0 ? " has expired"
                             : days == 0
                                 ? " expires within a day"
                                 : absl::StrCat(" expires in ", days, days == 1 ? " day" : " days");
    warnings.push_back(absl::StrCat(name, when, "; make a new one with `mpictl certs`"));
  }
  return warnings;
}

absl::Status CheckNotRevoked(const std::string& certificate, const std::string& revoked) {
  const Owned<X509> shown = NextCertificate(Reader(certificate).get());
  if (!shown) return absl::UnauthenticatedError("there is no certificate");
  if (absl::StripAsciiWhitespace(revoked).empty()) return absl::OkStatus();
  const Owned<BIO> list = Reader(revoked);
  int count = 0;
  for (; const Owned<X509> listed = NextCertificate(list.get()); ++count) {
    // By its key, since anybody can make a certificate's bytes differ and leave it valid.
    if (EVP_PKEY_eq(X509_get0_pubkey(listed.get()), X509_get0_pubkey(shown.get())) == 1) {
      ERR_clear_error();
      return absl::UnauthenticatedError("its certificate has been revoked");
    }
  }
  const bool has_ended = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();  // gRPC shares this thread's list of errors.
  if (has_ended && count != 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(proto::kRevokedFile, " is not a list of certificates"));
}

}  // namespace mpid::daemon
