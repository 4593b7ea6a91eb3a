#include "os/unix_socket.h"

#include <fcntl.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

namespace mpid::os {
namespace {

using shm::ClearOfStandardStreams;

// The most that the kernel passes in one packet.
constexpr size_t kMaxDescriptors = 253;

UniqueFd OpenAt(std::string_view name, int type, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  name.copy(address.sun_path + (name.starts_with('/') ? 0 : 1), name.size());
  const socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + name.size();
  UniqueFd fd = ClearOfStandardStreams(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (!fd || TEMP_FAILURE_RETRY(attach(fd.get(), reinterpret_cast<sockaddr*>(&address), length))) {
    return {};
  }
  return fd;
}

std::optional<FdPair> PairOf(const int (&ends)[2]) {
  FdPair pair{ClearOfStandardStreams(ends[0]), ClearOfStandardStreams(ends[1])};
  if (!pair.first || !pair.second) return std::nullopt;
  return pair;
}

}  // namespace

UniqueFd Listen(std::string_view name, int type) {
  UniqueFd fd = OpenAt(name, type | SOCK_NONBLOCK, bind);
  if (!fd || listen(fd.get(), SOMAXCONN) != 0) return {};
  return fd;
}

UniqueFd Accept(int listener) {
  return UniqueFd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
}

UniqueFd Connect(std::string_view name, int type) { return OpenAt(name, type, connect); }

std::optional<FdPair> SocketPair(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) return std::nullopt;
  return PairOf(ends);
}

std::optional<FdPair> Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return std::nullopt;
  return PairOf(ends);
}

ucred PeerOf(int socket) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool PeerIsThisUser(int socket) { return PeerOf(socket).uid == geteuid(); }

bool SendPacket(int socket, std::span<const std::byte> packet, std::span<const int> descriptors) {
  iovec data{const_cast<std::byte*>(packet.data()), packet.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  std::vector<char> control(CMSG_SPACE(descriptors.size_bytes()));
  if (!descriptors.empty()) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

ssize_t ReceivePacket(int socket, std::span<std::byte> packet, std::vector<UniqueFd>& descriptors,
                      int flags) {
  iovec data{packet.data(), packet.size()};
  alignas(cmsghdr) char control[CMSG_SPACE(kMaxDescriptors * sizeof(int))];
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
  if (size < 0) return size;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_RIGHTS) {
    for (size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
      descriptors.push_back(ClearOfStandardStreams(fd));
    }
  }
  if (message.msg_flags & MSG_CTRUNC) {
    errno = EMFILE;
    return -1;
  }
  return size;
}

}  // namespace mpid::os
