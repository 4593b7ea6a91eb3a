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

}  // namespace mpid::launcher
