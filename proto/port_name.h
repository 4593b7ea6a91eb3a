// The name of a port, which says where to ask for it:  mpid://HOST/JOB/NODE/MACHINE/TOKEN
// Knowing one gives no right to connect.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace mpid::proto {

struct PortName {
  static std::optional<PortName> Parse(absl::string_view text);
  std::string ToString() const;

  std::string host;  // The job's first node.
  uint32_t job = 0;
  uint32_t node = 0;     // The one whose worker has the port.
  uint64_t machine = 0;  // As in a WorkerCard.
  std::string token;
};

}  // namespace mpid::proto
