// What an administrator decides: the service's configuration file. docs/administration.md lists
// the keys.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/credentials.h"

namespace mpid::daemon {

// The defaults are those of one user's own mpid.
struct Config {
  bool service = false;  // It was read from a file, and serves all users.
  std::vector<std::string> nodes;
  std::optional<proto::Credentials> credentials;  // Without them, no other host is spoken to.
  std::string listen = "::";
  uint16_t port = 7470;
  uint16_t metrics_port = 0;  // 0 for none.
  std::string metrics_listen = "127.0.0.1";
  std::optional<gid_t> admin_group;
  bool allow_root_jobs = false;
  uint32_t min_uid = 1000;  // Below it are system accounts.
  bool require_encryption = false;
  std::string log = "stderr";
  std::string log_level = "info";
  uint32_t max_jobs_per_user = 1024;
  uint32_t max_calls_per_second = 100;
};

// An error has a line for each mistake, which begins with FILE:LINE.
absl::StatusOr<Config> ReadConfig(const std::string& path);

}  // namespace mpid::daemon
