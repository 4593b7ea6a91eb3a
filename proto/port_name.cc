#include "proto/port_name.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace mpid::proto {
namespace {

constexpr absl::string_view kScheme = "mpid://";

}  // namespace

std::optional<PortName> PortName::Parse(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, kScheme)) return std::nullopt;
  const std::vector<std::string> parts = absl::StrSplit(text, '/');
  PortName port;
  if (parts.size() != 5 || !absl::SimpleHexAtoi(parts[1], &port.job) ||
      !absl::SimpleAtoi(parts[2], &port.node) || !absl::SimpleHexAtoi(parts[3], &port.machine)) {
    return std::nullopt;
  }
  port.host = parts[0];
  port.token = parts[4];
  return port;
}

std::string PortName::ToString() const {
  return absl::StrFormat("%s%s/%08x/%d/%x/%s", kScheme, host, job, node, machine, token);
}

}  // namespace mpid::proto
