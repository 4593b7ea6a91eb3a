// Makes the certificates by which a cluster's daemons know each other.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace mpid::launcher {

// Makes a folder in `folder` for each of `nodes`, and first an authority if there is none. It
// replaces nothing.
absl::Status MakeCertificates(const std::string& folder, const std::vector<std::string>& nodes,
                              int days);

// Adds the certificates of `nodes` to the list in `folder`, and in each node's folder there.
absl::Status RevokeCertificates(const std::string& folder, const std::vector<std::string>& nodes);

}  // namespace mpid::launcher
