#include "proto/settings.h"

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "proto/job_spec.h"

namespace mpid::proto {
namespace {

struct Setting {
  const char* name;
  const char* default_value;
  const char* description;
  absl::Status (*parse)(const char* name, const char* text, v1::Settings& settings);
};

template <auto Set, uint32_t Most>
absl::Status Count(const char* name, const char* text, v1::Settings& settings) {
  const absl::StatusOr<uint32_t> count = ParseCount(name, text, Most);
  if (count.ok()) (settings.*Set)(*count);
  return count.status();
}

absl::Status Progress(const char* name, const char* text, v1::Settings& settings) {
  for (const v1::Progress progress : {v1::PROGRESS_ASSISTED, v1::PROGRESS_DAEMON}) {
    if (NameOf(progress) != text) continue;
    settings.set_progress(progress);
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("%s must be 'assisted' or 'daemon', not '%s'", name, Printable(text)));
}

absl::Status Instance(const char* /*name*/, const char* text, v1::Settings& settings) {
  settings.set_instance(text);
  return absl::OkStatus();
}

absl::Status Interface(const char* /*name*/, const char* text, v1::Settings& settings) {
  settings.set_interface(text);
  return absl::OkStatus();
}

absl::Status Ports(const char* name, const char* text, v1::Settings& settings) {
  return ParsePorts(name, text, settings);
}

absl::Status Ssh(const char* name, const char* text, v1::Settings& settings) {
  settings.set_ssh(text);
  if (settings.ssh().find_first_not_of(' ') != std::string::npos) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat("%s must name a command", name));
}

constexpr Setting kSettings[] = {
    {"MPID_PROGRESS", "assisted",
     "'assisted': ranks help while they are in an MPI call; 'daemon': the worker does it all",
     Progress},
    {"MPID_PROGRESS_THREADS", "1", "progress threads in each of the job's workers",
     Count<&v1::Settings::set_progress_threads, 64>},
    {"MPID_SEGMENT_MIB", "",
     "most shared memory for the job on one node; by default the node's memory, up to 32 GiB",
     Count<&v1::Settings::set_segment_mib, uint32_t{1} << 24>},
    {"MPID_VIRTUAL_NODES", "1", "the default for --virtual-nodes",
     Count<&v1::Settings::set_virtual_nodes, kMaxVirtualNodes>},
    {"MPID_INSTANCE", "", "any text; jobs and mpictl share an mpid only if theirs is the same",
     Instance},
    {"MPID_INTERFACE", "", "the default for --interface", Interface},
    {"MPID_PORTS", "", "the default for --ports", Ports},
    {"MPID_NODE_TIMEOUT", "30", "the default for --node-timeout",
     Count<&v1::Settings::set_node_timeout_seconds, 86400>},
    {"MPID_SSH", "ssh", "the command that reaches other hosts, and its options", Ssh},
};

}  // namespace

absl::StatusOr<v1::Settings> SettingsFromEnvironment() {
  v1::Settings settings;
  for (const Setting& setting : kSettings) {
    const char* text = getenv(setting.name);
    if (text == nullptr || *text == '\0') text = setting.default_value;
    if (*text == '\0') continue;
    if (absl::Status status = setting.parse(setting.name, text, settings); !status.ok()) {
      return status;
    }
  }
  return settings;
}

std::string DescribeSettings() {
  std::string text;
  for (const Setting& setting : kSettings) {
    absl::StrAppendFormat(&text, "  %s=%s\n      %s\n", setting.name, setting.default_value,
                          setting.description);
  }
  return text;
}

absl::StatusOr<uint32_t> ParseCount(absl::string_view name, absl::string_view text, uint32_t most) {
  uint32_t count = 0;
  if (absl::SimpleAtoi(text, &count) && count >= 1 && count <= most) return count;
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s must be a whole number from 1 to %d, not '%s'", name, most, Printable(text)));
}

absl::Status ParsePorts(absl::string_view name, absl::string_view text, v1::Settings& settings) {
  const std::pair<absl::string_view, absl::string_view> ends =
      absl::StrSplit(text, absl::MaxSplits(absl::ByAnyChar("-:"), 1));
  const uint32_t first = ParseCount(name, ends.first, UINT16_MAX).value_or(0);
  const uint32_t last = ParseCount(name, ends.second, UINT16_MAX).value_or(0);
  if (first == 0 || last < first) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s must be a range of ports such as 50000-50100, not '%s'", name, Printable(text)));
  }
  settings.set_first_port(first);
  settings.set_last_port(last);
  return absl::OkStatus();
}

absl::string_view NameOf(v1::Progress progress) {
  return progress == v1::PROGRESS_DAEMON ? "daemon" : "assisted";
}

}  // namespace mpid::proto
