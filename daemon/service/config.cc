#include "daemon/service/config.h"

#include <arpa/inet.h>
#include <grp.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/service/certificate_check.h"
#include "proto/daemon_client.h"
#include "proto/job_spec.h"
#include "toml++/toml.h"

namespace mpid::daemon {
namespace {

absl::Status Expected(absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("expected ", what));
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::ifstream file(path);
  std::ostringstream text;
  // Peeking is what fails on a folder.
  if (file && file.peek() != EOF) text << file.rdbuf();
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
  return text.str();
}

template <typename Number>
absl::Status ReadNumber(const toml::node& value, int64_t most, Number& number) {
  const int64_t given = value.value_exact<int64_t>().value_or(0);
  if (given < 1 || given > most) return Expected(absl::StrCat("a number from 1 to ", most));
  number = static_cast<Number>(given);
  return absl::OkStatus();
}

absl::Status ReadNodes(const toml::node& value, std::vector<std::string>& nodes) {
  if (!value.is_array()) return Expected("a list of hosts");
  for (const toml::node& entry : *value.as_array()) {
    const std::string host = entry.value_or("");
    in6_addr ignored{};
    const bool has_port =
        host.find(':') != std::string::npos && inet_pton(AF_INET6, host.c_str(), &ignored) != 1;
    if (!proto::IsHost(host) || has_port) {
      return Expected("a host's name or address, not '" + host + "'");
    }
    if (std::count(nodes.begin(), nodes.end(), host) > 0) return Expected("'" + host + "' once");
    nodes.push_back(host);
  }
  return absl::OkStatus();
}

// The list is read for each call, so that a revocation needs no restart.
std::string ObjectionTo(const std::string& list, const std::string& certificate) {
  const absl::StatusOr<std::string> revoked = ReadFile(list);
  if (!revoked.ok() && !absl::IsNotFound(revoked.status()))
    return std::string(revoked.status().message());
  return std::string(CheckNotRevoked(certificate, revoked.value_or("")).message());
}

absl::Status ReadCredentials(const std::string& folder, proto::Credentials& credentials) {
  if (!folder.starts_with('/')) return Expected("a folder's absolute path");
  for (const auto& [name, text] : {std::pair(+proto::kAuthorityFile, &credentials.authority),
                                   std::pair(+proto::kCertificateFile, &credentials.certificate),
                                   std::pair(+proto::kKeyFile, &credentials.key)}) {
    absl::StatusOr<std::string> read = ReadFile(absl::StrCat(folder, "/", name));
    if (!read.ok()) return read.status();
    *text = *std::move(read);
  }
  const std::string key = absl::StrCat(folder, "/", proto::kKeyFile);
  struct stat status {};
  if (stat(key.c_str(), &status) != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 ||
      status.st_uid != geteuid()) {
    return absl::PermissionDeniedError(
        key + " is open to other users, and whoever reads it can act as any user of the cluster");
  }
  if (absl::Status valid = CheckCredentials(credentials); !valid.ok()) return valid;
  credentials.objection_to =
      std::bind_front(ObjectionTo, absl::StrCat(folder, "/", proto::kRevokedFile));
  const std::string objection = credentials.objection_to(credentials.certificate);
  return objection.empty() ? absl::OkStatus() : absl::InvalidArgumentError(objection);
}

absl::Status ReadKey(std::string_view key, const toml::node& value, Config& config) {
  const std::string text = value.value_or("");
  if (key == "nodes") return ReadNodes(value, config.nodes);
  if (key == "certificates") return ReadCredentials(text, config.credentials.emplace());
  if (key == "port") return ReadNumber(value, UINT16_MAX, config.port);
  if (key == "metrics_port") return ReadNumber(value, UINT16_MAX, config.metrics_port);
  if (key == "min_uid") return ReadNumber(value, INT32_MAX, config.min_uid);
  if (key == "max_jobs_per_user") return ReadNumber(value, 1'000'000, config.max_jobs_per_user);
  if (key == "max_calls_per_second") {
    return ReadNumber(value, 1'000'000, config.max_calls_per_second);
  }
  if (key == "listen" || key == "metrics_listen") {
    in6_addr ignored{};
    if (inet_pton(AF_INET, text.c_str(), &ignored) != 1 &&
        inet_pton(AF_INET6, text.c_str(), &ignored) != 1) {
      return Expected("an IP address");
    }
    (key == "listen" ? config.listen : config.metrics_listen) = text;
  } else if (key == "admin_group") {
    const group* found = getgrnam(text.c_str());
    if (found == nullptr) return Expected("the name of a group that this node knows");
    config.admin_group = found->gr_gid;
  } else if (key == "allow_root_jobs" || key == "require_encryption") {
    if (!value.is_boolean()) return Expected("true or false");
    (key == "allow_root_jobs" ? config.allow_root_jobs : config.require_encryption) =
        value.value_or(false);
  } else if (key == "log") {
    if (text != "stderr" && text != "journal" && !text.starts_with('/')) {
      return Expected(R"("stderr", "journal" or a file's absolute path)");
    }
    config.log = text;
  } else if (key == "log_level") {
    if (text != "debug" && text != "info" && text != "warning" && text != "error") {
      return Expected(R"("debug", "info", "warning" or "error")");
    }
    config.log_level = text;
  } else {
    return absl::InvalidArgumentError("there is no such key");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Config> ReadConfig(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return text.status();
  std::map<uint32_t, std::string> mistakes;
  const auto note = [&](const toml::source_region& where, const std::string& what) {
    mistakes[where.begin.line] =
        proto::Printable(absl::StrCat(path, ":", where.begin.line, ": ", what));
  };
  toml::table table;
  try {
    table = toml::parse(*text);
  } catch (const toml::parse_error& error) {
    note(error.source(), error.what());
  }
  Config config{.service = true};
  for (const auto& [key, value] : table) {
    const absl::Status read = ReadKey(key.str(), value, config);
    if (!read.ok()) note(key.source(), absl::StrCat(std::string(key.str()), ": ", read.message()));
  }
  if (mistakes.empty() && !config.nodes.empty() && !config.credentials) {
    note(table["nodes"].node()->source(), "nodes: this needs `certificates`; see `mpictl certs`");
  }
  if (mistakes.empty()) return config;
  return absl::InvalidArgumentError(absl::StrJoin(
      mistakes, "\n", [](std::string* all, const auto& mistake) { all->append(mistake.second); }));
}

}  // namespace mpid::daemon
