// Finds at start what would otherwise show only as a failed handshake on another node.
#pragma once

#include "absl/status/status.h"
#include "proto/credentials.h"

namespace mpid::daemon {

// The certificate must be the key's, be for proto::kCertifiedName, and be valid under the
// authority.
absl::Status CheckCredentials(const proto::Credentials& credentials);

}  // namespace mpid::daemon
