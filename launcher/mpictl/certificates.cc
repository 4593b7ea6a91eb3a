#include "launcher/mpictl/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "proto/credentials.h"
#include "proto/daemon_client.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

constexpr char kAuthorityKeyFile[] = "authority-key.pem";
constexpr size_t kMaxCommonName = 64;
constexpr int kAuthorityDays = 36500;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using File = std::unique_ptr<FILE, int (*)(FILE*)>;

struct Identity {
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
};

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// With no `authority`, it is one itself.
absl::StatusOr<Identity> Issue(const std::string& name, int days, const Identity* authority) {
  Identity made{{X509_new(), X509_free},
                {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}};
  const Identity& issuer = authority != nullptr ? *authority : made;
  X509* certificate = made.certificate.get();
  const auto extend = [&](int kind, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
    const Owned<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    return extension && X509_add_ext(certificate, extension.get(), -1);
  };
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  bool ok =
      made.certificate && made.key && serial && X509_set_version(certificate, X509_VERSION_3) &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
      // From yesterday, for nodes whose clocks are behind.
      X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.data()),
                                 static_cast<int>(std::min(name.size(), kMaxCommonName)), -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get()) && extend(NID_subject_key_identifier, "hash");
  if (authority == nullptr) {
    ok = ok && extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
         extend(NID_key_usage, "critical,keyCertSign");
  } else {
    ok = ok && extend(NID_basic_constraints, "critical,CA:FALSE") &&
         extend(NID_key_usage, "critical,digitalSignature") &&
         extend(NID_ext_key_usage, "serverAuth,clientAuth") &&
         extend(NID_authority_key_identifier, "keyid") &&
         extend(NID_subject_alt_name, absl::StrCat("DNS:", proto::kCertifiedName));
  }
  if (ok && X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0) return made;
  return absl::InternalError(
      absl::StrCat("cannot make a certificate: ", ERR_error_string(ERR_get_error(), nullptr)));
}

template <typename Writer>
absl::Status Create(const std::string& path, const Writer& write) {
  const File file(fopen(path.c_str(), "wxe"), fclose);
  if (file && write(file.get()) && fflush(file.get()) == 0) return absl::OkStatus();
  absl::Status error = absl::ErrnoToStatus(errno, "cannot write " + path);
  if (file) unlink(path.c_str());
  return error;
}

absl::Status SaveCertificate(const std::string& path, const Identity& identity) {
  return Create(path, [&](FILE* file) { return PEM_write_X509(file, identity.certificate.get()); });
}

absl::Status SaveKey(const std::string& path, const Identity& identity) {
  return Create(path, [&](FILE* file) {
    return PEM_write_PrivateKey(file, identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

absl::StatusOr<Identity> LoadAuthority(const std::string& certificate, const std::string& key) {
  const File certificate_file(fopen(certificate.c_str(), "re"), fclose);
  if (!certificate_file) return absl::ErrnoToStatus(errno, "cannot read " + certificate);
  const File key_file(fopen(key.c_str(), "re"), fclose);
  if (!key_file) return absl::ErrnoToStatus(errno, "cannot read " + key);
  Identity loaded{{PEM_read_X509(certificate_file.get(), nullptr, nullptr, nullptr), X509_free},
                  {PEM_read_PrivateKey(key_file.get(), nullptr, nullptr, nullptr), EVP_PKEY_free}};
  if (loaded.certificate && loaded.key &&
      X509_check_private_key(loaded.certificate.get(), loaded.key.get()) == 1) {
    return loaded;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(certificate, " and ", key, " are not a certificate and its key"));
}

absl::StatusOr<Identity> AuthorityIn(const std::string& folder) {
  const std::string certificate = absl::StrCat(folder, "/", proto::kAuthorityFile);
  const std::string key = absl::StrCat(folder, "/", kAuthorityKeyFile);
  if (Exists(certificate) || Exists(key)) return LoadAuthority(certificate, key);
  absl::StatusOr<Identity> made =
      Issue("mpid cluster " + proto::NewSecret(), kAuthorityDays, nullptr);
  absl::Status saved = made.ok() ? SaveKey(key, *made) : made.status();
  if (saved.ok()) saved = SaveCertificate(certificate, *made);
  if (!saved.ok()) return saved;
  return made;
}

// Nothing if there is none yet.
absl::Status CopyRevokedList(const std::string& folder, const std::string& to_node) {
  const std::string list = absl::StrCat(folder, "/", proto::kRevokedFile);
  const std::string copy = absl::StrCat(to_node, "/", proto::kRevokedFile);
  std::error_code error;
  if (Exists(list))
    std::filesystem::copy_file(list, copy, std::filesystem::copy_options::overwrite_existing,
                               error);
  return absl::ErrnoToStatus(error.value(), "cannot write " + copy);
}

absl::Status MakeNode(const std::string& folder, const std::string& name, int days,
                      const Identity& authority) {
  const absl::StatusOr<Identity> node = Issue(name, days, &authority);
  if (!node.ok()) return node.status();
  if (mkdir(folder.c_str(), 0700) != 0) return absl::ErrnoToStatus(errno, "cannot make " + folder);
  absl::Status saved = SaveKey(absl::StrCat(folder, "/", proto::kKeyFile), *node);
  saved.Update(SaveCertificate(absl::StrCat(folder, "/", proto::kCertificateFile), *node));
  saved.Update(SaveCertificate(absl::StrCat(folder, "/", proto::kAuthorityFile), authority));
  return saved;
}

}  // namespace

absl::Status MakeCertificates(const std::string& folder, const std::vector<std::string>& nodes,
                              int days) {
  for (const std::string& node : nodes) {
    if (!proto::IsHost(node))
      return absl::InvalidArgumentError("'" + node + "' is not a host's name");
    if (std::count(nodes.begin(), nodes.end(), node) > 1) {
      return absl::InvalidArgumentError(node + " is named twice");
    }
    if (const std::string path = absl::StrCat(folder, "/", node); Exists(path)) {
      return absl::AlreadyExistsError(path + " exists; remove it to make a new one");
    }
  }
  umask(077);
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    return absl::ErrnoToStatus(errno, "cannot make " + folder);
  }
  const absl::StatusOr<Identity> authority = AuthorityIn(folder);
  if (!authority.ok()) return authority.status();
  for (const std::string& node : nodes) {
    absl::Status made = MakeNode(absl::StrCat(folder, "/", node), node, days, *authority);
    if (made.ok()) made = CopyRevokedList(folder, absl::StrCat(folder, "/", node));
    if (!made.ok()) return made;
  }
  return absl::OkStatus();
}

absl::Status RevokeCertificates(const std::string& folder, const std::vector<std::string>& nodes) {
  std::vector<Owned<X509>> certificates;
  for (const std::string& node : nodes) {
    const std::string path = absl::StrCat(folder, "/", node, "/", proto::kCertificateFile);
    const File file(fopen(path.c_str(), "re"), fclose);
    if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
    if (!certificates.emplace_back(PEM_read_X509(file.get(), nullptr, nullptr, nullptr),
                                   X509_free)) {
      return absl::InvalidArgumentError(path + " is not a certificate");
    }
  }
  umask(077);
  const std::string path = absl::StrCat(folder, "/", proto::kRevokedFile);
  const File list(fopen(path.c_str(), "ae"), fclose);
  const auto add = [&list](const Owned<X509>& one) {
    return PEM_write_X509(list.get(), one.get()) == 1;
  };
  if (!list || !std::ranges::all_of(certificates, add) || fflush(list.get()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write " + path);
  }
  absl::Status copied;
  for (const std::filesystem::path& node : std::filesystem::directory_iterator(folder)) {
    if (Exists(node / proto::kCertificateFile)) copied.Update(CopyRevokedList(folder, node));
  }
  return copied;
}

}  // namespace mpid::launcher
