// Who is calling, what they may do, and how much of it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <compare>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "daemon/service/config.h"
#include "google/protobuf/message_lite.h"
#include "proto/v1/job.pb.h"

namespace mpid::daemon {

// The service's fixed limits, which docs/administration.md states.
inline constexpr size_t kMaxLocalRequestBytes = size_t{64} << 10;
inline constexpr size_t kMaxJobBytes = size_t{16} << 20;
inline constexpr size_t kMaxConnectionsPerUser = 64;
inline constexpr int kMaxThreadsPerUser = 32;

struct Caller {
  uid_t uid = static_cast<uid_t>(-1);
  bool administrator = false;

  bool MayHandleJobsOf(uid_t owner) const { return administrator || owner == uid; }
  auto operator<=>(const Caller&) const = default;
};

// From the kernel's record of a unix socket's peer. One user's own mpid knows only that user and
// root.
std::optional<Caller> Identify(int socket, const Config& config);

// Whether the configuration lets a job of this user come from another node.
absl::Status CheckAccount(uid_t uid, const Config& config);
// Whether it lets this job's messages cross the network.
absl::Status CheckEncryption(const v1::JobSpec& spec, const Config& config);

// Receives one message of proto/channel.h from a process that is not trusted: memory is taken only
// as bytes arrive. On failure errno is EMSGSIZE if it is too long, and 0 at the link's end.
bool ReceiveAtMost(size_t limit, int socket, google::protobuf::MessageLite& message);

// For logs and messages: the name, or else the number.
std::string UserName(uid_t uid);

// A bucket of tokens for each user, which holds one second's worth. Any thread may use it.
class RateLimit {
 public:
  explicit RateLimit(const Config& config) : config_(config) {}

  absl::Status Charge(uid_t user);

 private:
  using Clock = std::chrono::steady_clock;

  const Config& config_;
  std::mutex mutex_;
  std::map<uid_t, Clock::time_point> full_again_;
};

}  // namespace mpid::daemon
