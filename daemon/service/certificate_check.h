// What TLS does not say of certificates: whether this node's own will work, and for how long, and
// whether one has been revoked.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "proto/credentials.h"

namespace mpid::daemon {

// Finds at start what would otherwise show only as a failed handshake on another node. The
// certificate must be the key's, be for proto::kCertifiedName, and be valid under the authority.
absl::Status CheckCredentials(const proto::Credentials& credentials);

// A line for the certificate, and one for the authority, if it expires within a month.
std::vector<std::string> ExpiryWarnings(const proto::Credentials& credentials);

// `revoked` is certificates as PEM. It is no CRL, which the authorities of 0.1.0 may not sign.
absl::Status CheckNotRevoked(const std::string& certificate, const std::string& revoked);

}  // namespace mpid::daemon
