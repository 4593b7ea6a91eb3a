#include "daemon/worker/tree/tcp.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

#include "absl/strings/str_format.h"
#include "os/process.h"
#include "os/tcp_patience.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

constexpr timeval kDialPatience{.tv_sec = 5};

union Address {
  sockaddr_in6 v6;  // The largest comes first, so that {} clears all of it.
  sockaddr_in v4;
  sockaddr any;
};

using Resolved = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

absl::StatusOr<Resolved> Resolve(const std::string& host, const std::string& port, int type) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = type};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found);
  if (error != 0) return absl::NotFoundError(gai_strerror(error));
  return Resolved(found, freeaddrinfo);
}

// IPv4 if it has both.
absl::StatusOr<Address> AddressOfInterface(const std::string& name) {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return absl::ErrnoToStatus(errno, "cannot list the interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(all, freeifaddrs);
  std::optional<Address> best;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_name != name) continue;
    Address address{};
    if (entry->ifa_addr->sa_family == AF_INET) {
      memcpy(&address.v4, entry->ifa_addr, sizeof address.v4);
      return address;
    }
    if (entry->ifa_addr->sa_family != AF_INET6) continue;
    memcpy(&address.v6, entry->ifa_addr, sizeof address.v6);
    if (!best && !IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr)) best = address;
  }
  if (best) return *best;
  return absl::NotFoundError(absl::StrFormat("there is no network interface '%s' with an address",
                                             proto::Printable(name)));
}

std::optional<Address> AddressTowards(const std::string& host) {
  const absl::StatusOr<Resolved> resolved = Resolve(host, "9", SOCK_DGRAM);
  if (!resolved.ok()) return std::nullopt;
  for (const addrinfo* peer = resolved->get(); peer != nullptr; peer = peer->ai_next) {
    // Connecting a datagram socket looks up the route, and sends nothing.
    const shm::UniqueFd probe(socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    Address own{};
    socklen_t size = sizeof own;
    if (connect(probe.get(), peer->ai_addr, peer->ai_addrlen) == 0 &&
        getsockname(probe.get(), &own.any, &size) == 0) {
      return own;
    }
  }
  return std::nullopt;
}

shm::UniqueFd ListenAt(Address address, uint16_t port) {
  (address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port) = htons(port);
  shm::UniqueFd fd(socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd) return {};
  // A narrow range would otherwise be used up by the closed links of earlier jobs.
  SetOption(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(fd.get(), &address.any, sizeof address) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return {};
  }
  return fd;
}

}  // namespace

absl::StatusOr<TcpListener> ListenFor(const std::string& caller, const v1::Settings& settings) {
  std::optional<Address> own;
  if (settings.interface().empty()) {
    own = AddressTowards(caller);
  } else if (const auto chosen = AddressOfInterface(settings.interface()); chosen.ok()) {
    own = *chosen;
  } else {
    return chosen.status();
  }
  Address address = own.value_or(Address{});
  if (!own) address.any.sa_family = AF_INET;

  TcpListener listener;
  for (uint32_t port = settings.first_port(); !listener.socket; ++port) {
    if (port > settings.last_port()) {
      return absl::ErrnoToStatus(
          errno, port == 1 ? "cannot listen for the job's other workers"
                           : absl::StrFormat("cannot listen on any port from %d to %d",
                                             settings.first_port(), settings.last_port()));
    }
    listener.socket = ListenAt(address, port);
  }
  socklen_t size = sizeof address;
  char host[NI_MAXHOST] = {};
  char port[NI_MAXSERV] = {};
  getsockname(listener.socket.get(), &address.any, &size);
  getnameinfo(&address.any, size, host, sizeof host, port, sizeof port,
              NI_NUMERICHOST | NI_NUMERICSERV);
  listener.address = absl::StrFormat("%s:%s", own ? host : os::HostName(), port);
  return listener;
}

absl::StatusOr<shm::UniqueFd> Dial(const std::string& address, const v1::Settings& settings) {
  const size_t colon = address.rfind(':');
  const absl::StatusOr<Resolved> resolved =
      Resolve(address.substr(0, colon), address.substr(colon + 1), SOCK_STREAM);
  if (!resolved.ok()) return resolved.status();
  int error = 0;
  for (const addrinfo* peer = resolved->get(); peer != nullptr; peer = peer->ai_next) {
    shm::UniqueFd fd(socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &kDialPatience, sizeof kDialPatience);
    if (fd && connect(fd.get(), peer->ai_addr, peer->ai_addrlen) == 0) {
      TuneLink(fd.get(), settings);
      return fd;
    }
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  return absl::UnavailableError(strerror(error));
}

void TuneLink(int socket, const v1::Settings& settings) {
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  os::OutlastOutage(socket, std::chrono::seconds(settings.node_timeout_seconds()));
}

}  // namespace mpid::daemon
