#include "daemon/service/access.h"

#include <pwd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "absl/strings/str_cat.h"
#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/channel.h"

namespace mpid::daemon {
namespace {

// The groups that the peer had when it connected, as files would judge it.
bool PeerIsIn(int socket, gid_t group) {
  socklen_t bytes = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &bytes);
  std::vector<gid_t> groups(bytes / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) != 0) groups.clear();
  groups.push_back(os::PeerOf(socket).gid);
  return std::count(groups.begin(), groups.end(), group) > 0;
}

bool ReceiveBytes(int socket, size_t count, std::string& bytes) {
  std::array<char, 16 << 10> piece;
  for (bytes.clear(); bytes.size() < count;) {
    errno = 0;
    const ssize_t received = TEMP_FAILURE_RETRY(
        recv(socket, piece.data(), std::min(piece.size(), count - bytes.size()), 0));
    if (received <= 0) return false;
    bytes.append(piece.data(), received);
  }
  return true;
}

}  // namespace

bool ReceiveAtMost(size_t limit, int socket, google::protobuf::MessageLite& message) {
  std::string bytes;
  if (!ReceiveBytes(socket, proto::kFrameHeaderBytes, bytes)) return false;
  const size_t length = proto::MessageBytes(bytes.data());
  if (length <= limit) return ReceiveBytes(socket, length, bytes) && message.ParseFromString(bytes);
  errno = EMSGSIZE;
  return false;
}

std::optional<Caller> Identify(int socket, const Config& config) {
  const uid_t uid = os::PeerOf(socket).uid;
  if (uid == 0 || uid == geteuid()) return Caller{uid, /*administrator=*/true};
  if (!config.service) return std::nullopt;
  return Caller{uid, config.admin_group && PeerIsIn(socket, *config.admin_group)};
}

absl::Status CheckAccount(uid_t uid, const Config& config) {
  constexpr uid_t kNobody = 65534;
  if (uid == 0 && !config.allow_root_jobs) {
    return absl::PermissionDeniedError(
        "it runs no jobs of root from other nodes, since allow_root_jobs is not set");
  }
  if (uid == 0 || (uid >= config.min_uid && uid != kNobody)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("it runs no jobs of ", UserName(uid),
                                                  ", which is a system account; min_uid is ",
                                                  config.min_uid));
}

absl::Status CheckEncryption(const v1::JobSpec& spec, const Config& config) {
  if (!config.require_encryption || spec.settings().encrypt()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("mpid on ", os::HostName(),
                   " requires encryption between nodes; pass --encrypt, or set MPID_ENCRYPT=yes"));
}

std::string UserName(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 << 10> strings;
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : absl::StrCat("user ", uid);
}

absl::Status RateLimit::Charge(uid_t user) {
  if (!config_.service) return absl::OkStatus();
  constexpr Clock::duration kSecond = std::chrono::seconds(1);
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  const Clock::time_point full_again =
      std::max(full_again_[user], now) + kSecond / config_.max_calls_per_second;
  if (full_again > now + kSecond) {
    return absl::ResourceExhaustedError(absl::StrCat("mpid takes ", config_.max_calls_per_second,
                                                     " calls a second from a user; try again"));
  }
  full_again_[user] = full_again;
  return absl::OkStatus();
}

}  // namespace mpid::daemon
