// What daemons on different hosts know each other by: `mpictl certs` makes it, and mpid reads it.
#pragma once

#include <functional>
#include <string>

namespace mpid::proto {

// The files in a node's folder.
inline constexpr char kAuthorityFile[] = "authority.pem";
inline constexpr char kCertificateFile[] = "certificate.pem";
inline constexpr char kKeyFile[] = "key.pem";
// Certificates whose keys are trusted no more. It may be absent.
inline constexpr char kRevokedFile[] = "revoked.pem";

// Every node's certificate is for this name. Nodes trust each other alike, so it matters only that
// a peer belongs to the cluster, and users may call it by any name or address.
inline constexpr char kCertifiedName[] = "mpid";

// One side of mutual TLS, as PEM.
struct Credentials {
  std::string authority;
  std::string certificate;
  std::string key;
  // Is given the other side's certificate for each call, and says why it is refused. Empty if not.
  std::function<std::string(const std::string& certificate)> objection_to;
};

}  // namespace mpid::proto
