#include "launcher/mpiexec/hosts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "launcher/mpiexec/text_file.h"
#include "os/process.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

constexpr size_t kLongestName = 127;  // What MPI_Get_processor_name can return.

bool IsAddress(int family, const std::string& text) {
  in6_addr ignored{};
  return inet_pton(family, text.c_str(), &ignored) == 1;
}

std::set<std::string> OwnAddresses() {
  std::set<std::string> addresses;
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return addresses;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* address = entry->ifa_addr;
    if (address == nullptr) continue;
    const void* bytes = &reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    if (address->sa_family == AF_INET6) {
      bytes = &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
    }
    if (char text[INET6_ADDRSTRLEN]; inet_ntop(address->sa_family, bytes, text, sizeof text)) {
      addresses.insert(text);
    }
  }
  freeifaddrs(all);
  return addresses;
}

std::string KeyOf(const std::string& name) {
  return IsThisMachine(name) ? "" : absl::AsciiStrToLower(name);
}

// Nothing that passes could be taken for an option, or mean something to a shell or to srun.
bool IsHostName(const std::string& name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
  };
  return IsAddress(AF_INET6, name) ||
         (!name.empty() && name.size() <= kLongestName && absl::ascii_isalnum(name[0]) &&
          std::all_of(name.begin(), name.end(), is_allowed));
}

// "a" or "a:2". An IPv6 address has no count.
absl::StatusOr<Host> ParseHost(absl::string_view word) {
  Host host{.name = absl::AsciiStrToLower(word)};
  const size_t colon = IsAddress(AF_INET6, host.name) ? word.npos : word.find(':');
  host.name = host.name.substr(0, colon);
  if (!IsHostName(host.name)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("'%s' is not a host's name", proto::Printable(word.substr(0, 200))));
  }
  if (colon == word.npos) return host;
  const absl::StatusOr<uint32_t> slots =
      proto::ParseCount("the slots of " + host.name, word.substr(colon + 1), proto::kMaxRanks);
  if (!slots.ok()) return slots.status();
  host.slots = *slots;
  host.counted = true;
  return host;
}

// Spaces around "=" or ":" do not end a word.
std::vector<std::string> WordsOf(absl::string_view line) {
  const auto joins = [](char c) { return c == '=' || c == ':'; };
  std::vector<std::string> words;
  for (const absl::string_view piece :
       absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    if (words.empty() || !(joins(words.back().back()) || joins(piece[0]))) words.emplace_back();
    words.back().append(piece.data(), piece.size());
  }
  return words;
}

absl::Status AddLine(absl::string_view line, Hosts& hosts) {
  const std::vector<std::string> words = WordsOf(line);
  if (words.empty()) return absl::OkStatus();
  absl::StatusOr<Host> host = ParseHost(words[0]);
  if (!host.ok()) return host.status();
  bool limited = false;
  for (size_t at = 1; at < words.size(); ++at) {
    const std::pair<std::string, std::string> field =
        absl::StrSplit(words[at], absl::MaxSplits('=', 1));
    const std::string key = absl::AsciiStrToLower(field.first);
    const bool is_limit = key == "max_slots" || key == "max-slots";
    if (!is_limit && key != "slots" && key != "cpu") {
      return absl::InvalidArgumentError(
          absl::StrFormat("expected slots=N, max_slots=N or cpu=N after %s, not '%s'", host->name,
                          proto::Printable(words[at])));
    }
    const absl::StatusOr<uint32_t> count = proto::ParseCount(key, field.second, proto::kMaxRanks);
    if (!count.ok()) return count.status();
    if (std::exchange(is_limit ? limited : host->counted, true)) {
      return absl::InvalidArgumentError("the slots of " + host->name + " are given twice");
    }
    (is_limit ? host->max_slots : host->slots) = *count;
  }
  if (limited && !host->counted) host->slots = host->max_slots;
  if (host->slots > host->max_slots) {
    return absl::InvalidArgumentError(host->name + " has more slots than max_slots");
  }
  hosts.Add(*host);
  return absl::OkStatus();
}

}  // namespace

void Hosts::Add(const Host& host) {
  const auto [entry, is_new] = index_of_key_.try_emplace(KeyOf(host.name), hosts_.size());
  if (is_new) return hosts_.push_back(host);
  Host& known = hosts_[entry->second];
  known.slots = std::min(known.slots + host.slots, proto::kMaxRanks);
  known.max_slots = std::min(known.max_slots + host.max_slots, proto::kMaxRanks);
  known.counted = true;
}

const Host* Hosts::Find(const std::string& name) const {
  const auto entry = index_of_key_.find(KeyOf(name));
  return entry == index_of_key_.end() ? nullptr : &hosts_[entry->second];
}

absl::Status AddHostList(absl::string_view list, Hosts& hosts) {
  for (const absl::string_view word : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    const absl::StatusOr<Host> host = ParseHost(absl::StripAsciiWhitespace(word));
    if (!host.ok()) return host.status();
    hosts.Add(*host);
  }
  if (!hosts.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("'" + proto::Printable(list) + "' names no host");
}

absl::Status AddHostFile(const std::string& path, Hosts& hosts) {
  absl::Status status =
      ForEachLine(path, [&hosts](absl::string_view line) { return AddLine(line, hosts); });
  if (!status.ok() || !hosts.empty()) return status;
  return absl::InvalidArgumentError("'" + proto::Printable(path) + "' names no host");
}

bool IsThisMachine(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  if (IsAddress(AF_INET, lower) || IsAddress(AF_INET6, lower)) {
    static const std::set<std::string> addresses = OwnAddresses();
    return lower.starts_with("127.") || addresses.contains(lower);
  }
  static const std::string own = absl::AsciiStrToLower(os::HostName());
  const auto first_label = [](const std::string& host) { return host.substr(0, host.find('.')); };
  return lower == "localhost" || lower == own || lower == first_label(own) ||
         first_label(lower) == own ||
         absl::EqualsIgnoreCase(name, absl::NullSafeStringView(getenv("SLURMD_NODENAME")));
}

}  // namespace mpid::launcher
