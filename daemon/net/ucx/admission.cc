#include "daemon/net/ucx/admission.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <ucs/type/status.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "shm/unique_fd.h"

namespace mpid::daemon::ucx {
namespace {

thread_local const Keyring* keys_of_thread = nullptr;
thread_local bool has_seen_port = false;

// Unlike a descriptor, it is never used again.
uint64_t CookieOf(int socket) {
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

std::string AddressOfListener(int socket, Handshake::Role role) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  (role == Handshake::Role::kListener ? getsockname : getpeername)(socket, address, &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = host.data();
  return name.substr(0, name.find('%')) + ":" + port.data();  // Each host numbers its own zones.
}

// The sockets that UCX has and may not read yet. It closes them without telling, so an entry may be
// left over from an earlier use of its descriptor.
class Unproved {
 public:
  // Never destroyed: UCX leaves a thread behind.
  static Unproved& All() {
    static Unproved& all = *new Unproved;
    return all;
  }

  void Add(int socket, Handshake::Role role) {
    const std::lock_guard lock(mutex_);
    Erase(socket);
    const uint64_t cookie = CookieOf(socket);
    entries_.emplace(socket, Entry{cookie, Handshake(role)});
    CountAt(socket).fetch_add(1, std::memory_order_relaxed);
    if (role == Handshake::Role::kCaller) return;
    callers_.emplace_back(socket, cookie);
    if (callers_.size() > most_callers_) DismissOldest();
  }

  // What UCX is told instead of reading. Nothing if it may read.
  std::optional<ucs_status_t> BeforeReading(int socket) {
    return With(socket, [&](Entry& entry) -> std::optional<ucs_status_t> {
      while (entry.handshake.state() == Handshake::State::kUnderWay) {
        if (keys_of_thread == nullptr || !Listen(socket, entry)) return UCS_ERR_NO_PROGRESS;
      }
      if (entry.handshake.state() == Handshake::State::kRefused) return UCS_ERR_NOT_CONNECTED;
      Erase(socket);
      return std::nullopt;
    });
  }

  // A caller's first words wait for the listener's proof, and UCX then waits for their answer.
  std::optional<ucs_status_t> BeforeSending(int socket, std::span<const std::byte> bytes) {
    return With(socket, [&](Entry& entry) -> std::optional<ucs_status_t> {
      if (keys_of_thread == nullptr || entry.handshake.role() != Handshake::Role::kCaller) {
        return UCS_ERR_NOT_CONNECTED;
      }
      entry.withheld.insert(entry.withheld.end(), bytes.begin(), bytes.end());
      // If that fails, so does UCX's next read.
      if (!entry.handshake.has_greeted())
        Say(socket, entry, entry.handshake.Greet(*keys_of_thread));
      return UCS_OK;
    });
  }

 private:
  struct Entry {
    uint64_t cookie;
    Handshake handshake;
    Handshake::Bytes withheld;
  };

  static size_t MostCallers() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    return std::min<rlim_t>(files.rlim_cur / 4, 16384);
  }

  // So that UCX's other sockets need no lock. Relaxed: a socket is counted before UCX has it.
  std::atomic<uint32_t>& CountAt(int socket) { return counts_[socket % counts_.size()]; }

  template <typename Act>
  std::optional<ucs_status_t> With(int socket, Act act) {
    if (socket < 0 || CountAt(socket).load(std::memory_order_relaxed) == 0) [[likely]] {
      return std::nullopt;
    }
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(socket);
    if (found == entries_.end()) return std::nullopt;
    if (found->second.cookie != CookieOf(socket)) {
      Erase(socket);
      return std::nullopt;
    }
    try {
      return act(found->second);
    } catch (const std::runtime_error&) {  // OpenSSL's, which may not pass through UCX's C frames.
      found->second.handshake.Refuse();
      return UCS_ERR_IO_ERROR;
    }
  }

  void Erase(int socket) {
    if (entries_.erase(socket) != 0) CountAt(socket).fetch_sub(1, std::memory_order_relaxed);
  }

  // So that strangers cannot use up the descriptors. A worker that is dismissed calls again.
  void DismissOldest() {
    const auto [socket, cookie] = callers_.front();
    callers_.pop_front();
    const auto found = entries_.find(socket);
    if (found == entries_.end() || found->second.cookie != cookie) return;
    const shm::UniqueFd held(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (CookieOf(held.get()) == cookie) shutdown(held.get(), SHUT_RDWR);
  }

  // A new socket has room for all of a handshake.
  static void Say(int socket, Entry& entry, const Handshake::Bytes& bytes) {
    if (send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) !=
        std::ssize(bytes)) {
      entry.handshake.Refuse();
    }
  }

  // False if nothing has arrived.
  static bool Listen(int socket, Entry& entry) {
    Handshake& handshake = entry.handshake;
    Handshake::Bytes bytes(handshake.wanted());
    const ssize_t count = recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (count <= 0) {
      handshake.Refuse();
      return true;
    }
    bytes.resize(count);
    Handshake::Bytes answer =
        handshake.Hear(bytes, *keys_of_thread, AddressOfListener(socket, handshake.role()));
    if (handshake.state() == Handshake::State::kProved) {
      answer.insert(answer.end(), entry.withheld.begin(), entry.withheld.end());
    }
    if (!answer.empty()) Say(socket, entry, answer);
    return true;
  }

  const size_t most_callers_ = MostCallers();
  std::array<std::atomic<uint32_t>, 1024> counts_{};
  std::mutex mutex_;
  std::map<int, Entry> entries_;
  std::deque<std::pair<int, uint64_t>> callers_;  // The latest, with their cookies.
};

template <typename Function>
Function* UcxsOwn(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

Admitting::Admitting(const Keyring& keys) : outer_(std::exchange(keys_of_thread, &keys)) {}
Admitting::~Admitting() { keys_of_thread = outer_; }

bool CanAdmit() {
  return has_seen_port &&
         std::ranges::all_of(std::array{"ucs_socket_accept", "ucs_socket_connect",
                                        "ucs_socket_send", "ucs_socket_recv_nb"},
                             [](const char* name) { return dlsym(RTLD_NEXT, name) != nullptr; });
}

// NOLINTBEGIN(readability-identifier-naming): the names are UCX's.
#pragma GCC visibility push(default)
extern "C" {

ucs_status_t ucs_socket_server_init(const sockaddr* address, socklen_t size, int backlog,
                                    int is_silent, int reuses_address, int* listener) {
  static auto* const own = UcxsOwn(ucs_socket_server_init, __func__);
  has_seen_port = true;
  return own(address, size, backlog, is_silent, reuses_address, listener);
}

ucs_status_t ucs_socket_accept(int listener, sockaddr* address, socklen_t* size, int* socket) {
  static auto* const own = UcxsOwn(ucs_socket_accept, __func__);
  const ucs_status_t status = own(listener, address, size, socket);
  if (status == UCS_OK) Unproved::All().Add(*socket, Handshake::Role::kListener);
  return status;
}

ucs_status_t ucs_socket_connect(int socket, const sockaddr* address) {
  static auto* const own = UcxsOwn(ucs_socket_connect, __func__);
  Unproved::All().Add(socket, Handshake::Role::kCaller);
  return own(socket, address);
}

ucs_status_t ucs_socket_send(int socket, const void* data, size_t size) {
  static auto* const own = UcxsOwn(ucs_socket_send, __func__);
  const std::optional<ucs_status_t> status =
      Unproved::All().BeforeSending(socket, {static_cast<const std::byte*>(data), size});
  return status ? *status : own(socket, data, size);
}

// After `data` it has one argument or two, by the version of UCX. Both travel in registers.
ucs_status_t ucs_socket_recv_nb(int socket, void* data, uintptr_t third, uintptr_t fourth) {
  static auto* const own = UcxsOwn(ucs_socket_recv_nb, __func__);
  const std::optional<ucs_status_t> status = Unproved::All().BeforeReading(socket);
  return status ? *status : own(socket, data, third, fourth);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace mpid::daemon::ucx
