// A socket carries batches one way, from the worker that has connected, each after its Header.
#include "daemon/net/socket_transport.h"

#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <map>
#include <system_error>
#include <utility>

#include "os/unix_socket.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

struct Header {
  uint64_t sender;
  uint64_t bytes;
};

constexpr size_t kReadAtOnce = 256 << 10;
constexpr uint64_t kLargestBatch = 32 << 20;

class SocketTransport final : public Transport {
 public:
  explicit SocketTransport(TransportOptions options)
      : options_(std::move(options)),
        address_("mpid/peer/" + proto::NewSecret()),
        listener_(os::Listen(address_)),
        events_(epoll_create1(EPOLL_CLOEXEC)) {
    if (!listener_ || !events_) {
      throw std::system_error(errno, std::generic_category(), "cannot listen for other jobs");
    }
    Watch(EPOLL_CTL_ADD, listener_.get(), EPOLLIN);
  }

  std::string address() const override { return address_; }

  void AddPeer(uint64_t peer, const std::string& address, const std::string& /*secret*/) override {
    outlets_[peer].address = address;
  }

  void DropPeer(uint64_t peer) override {
    if (auto outlet = outlets_.extract(peer)) Close(outlet.mapped());
  }

  void Send(uint64_t peer, Batch& batch) override {
    Outlet& outlet = outlets_.at(peer);
    if (!outlet.socket && !outlet.lost) Connect(peer, outlet);
    if (outlet.lost) return batch.clear();
    outlet.queue.push_back({{options_.self, batch.size()}, std::exchange(batch, {})});
    if (outlet.queue.size() == 1) Write(peer, outlet);
  }

  bool HasRoom(uint64_t peer) const override {
    const auto outlet = outlets_.find(peer);
    return outlet == outlets_.end() || outlet->second.queue.empty();
  }

  bool Progress() override {
    std::array<epoll_event, 16> events;
    const int count = epoll_wait(events_.get(), events.data(), events.size(), 0);
    for (int index = 0; index < count; ++index) {
      const int socket = events[index].data.fd;
      if (socket == listener_.get()) {
        Accept();
      } else if (const auto inlet = inlets_.find(socket); inlet != inlets_.end()) {
        if (Read(inlet->second)) continue;
        Watch(EPOLL_CTL_DEL, socket, 0);
        inlets_.erase(inlet);
      } else if (const auto peer = peer_of_socket_.find(socket); peer != peer_of_socket_.end()) {
        Outlet& outlet = outlets_.at(peer->second);
        if ((events[index].events & (EPOLLHUP | EPOLLERR)) != 0) {
          Lose(peer->second, outlet, ECONNRESET);
        } else {
          Write(peer->second, outlet);
        }
      }
    }
    return count > 0;
  }

  void Drain(Deadline deadline) override {
    const auto has_more = [](const auto& entry) { return !entry.second.queue.empty(); };
    while (std::any_of(outlets_.begin(), outlets_.end(), has_more) &&
           std::chrono::steady_clock::now() < deadline) {
      pollfd ready{events_.get(), POLLIN};
      poll(&ready, 1, 100);
      Progress();
    }
  }

  bool Arm() override { return true; }
  int fd() const override { return events_.get(); }

 private:
  struct Parcel {
    Header header;
    Batch batch;
  };
  struct Outlet {
    std::string address;
    shm::UniqueFd socket;
    std::deque<Parcel> queue;
    size_t written = 0;  // Of the first.
    bool waits_for_room = false;
    bool lost = false;
  };
  struct Inlet {
    shm::UniqueFd socket;
    Batch unfinished;  // The start of a parcel.
  };

  void Watch(int operation, int socket, uint32_t events) const {
    epoll_event event{.events = events, .data = {.fd = socket}};
    if (epoll_ctl(events_.get(), operation, socket, &event) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot watch a link to another job");
    }
  }

  void Connect(uint64_t peer, Outlet& outlet) {
    shm::UniqueFd socket = os::Connect(outlet.address);
    if (!socket) return Lose(peer, outlet, errno);
    if (!os::PeerIsThisUser(socket.get())) return Lose(peer, outlet, EACCES);
    Watch(EPOLL_CTL_ADD, socket.get(), 0);
    peer_of_socket_[socket.get()] = peer;
    outlet.socket = std::move(socket);
  }

  void Write(uint64_t peer, Outlet& outlet) {
    while (!outlet.queue.empty()) {
      auto& [header, batch] = outlet.queue.front();
      const size_t of_header = std::min(outlet.written, sizeof header);
      const size_t of_batch = outlet.written - of_header;
      std::array<iovec, 2> pieces{
          {{reinterpret_cast<std::byte*>(&header) + of_header, sizeof header - of_header},
           {batch.data() + of_batch, batch.size() - of_batch}}};
      const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
      const ssize_t sent = sendmsg(outlet.socket.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent < 0 && errno == EAGAIN) break;
      if (sent < 0) return Lose(peer, outlet, errno);
      outlet.written += sent;
      if (outlet.written < sizeof header + batch.size()) continue;
      outlet.written = 0;
      outlet.queue.pop_front();
    }
    const bool waits = !outlet.queue.empty();
    if (std::exchange(outlet.waits_for_room, waits) != waits) {
      Watch(EPOLL_CTL_MOD, outlet.socket.get(), waits ? uint32_t{EPOLLOUT} : 0);
    }
  }

  void Close(Outlet& outlet) {
    outlet.queue.clear();
    if (!outlet.socket) return;
    Watch(EPOLL_CTL_DEL, outlet.socket.get(), 0);
    peer_of_socket_.erase(outlet.socket.get());
    outlet.socket.reset();
  }

  void Lose(uint64_t peer, Outlet& outlet, int error) {
    Close(outlet);
    outlet.lost = true;
    options_.on_link_lost(peer, std::generic_category().message(error));
  }

  void Accept() {
    shm::UniqueFd socket = os::Accept(listener_.get());
    if (!socket && errno != EAGAIN && errno != ECONNABORTED) {
      throw std::system_error(errno, std::generic_category(), "cannot accept another job's link");
    }
    if (!socket || !os::PeerIsThisUser(socket.get())) return;
    const int number = socket.get();
    Watch(EPOLL_CTL_ADD, number, EPOLLIN);
    inlets_[number].socket = std::move(socket);
  }

  // False at the link's end.
  bool Read(Inlet& inlet) {
    const ssize_t count = recv(inlet.socket.get(), scratch_.data(), scratch_.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    std::span<const std::byte> bytes(scratch_.data(), count);
    Batch& kept = inlet.unfinished;
    const bool continues = !kept.empty();
    if (continues) {
      kept.insert(kept.end(), bytes.begin(), bytes.end());
      bytes = kept;
    }
    for (Header header{}; bytes.size() >= sizeof header;) {
      std::memcpy(&header, bytes.data(), sizeof header);
      if (header.bytes > kLargestBatch) return false;
      if (bytes.size() < sizeof header + header.bytes) break;
      options_.on_batch(header.sender, bytes.subspan(sizeof header, header.bytes));
      bytes = bytes.subspan(sizeof header + header.bytes);
    }
    if (continues) {
      kept.erase(kept.begin(), kept.end() - std::ssize(bytes));
    } else {
      kept.assign(bytes.begin(), bytes.end());
    }
    return true;
  }

  const TransportOptions options_;
  const std::string address_;
  const shm::UniqueFd listener_;
  const shm::UniqueFd events_;
  std::map<uint64_t, Outlet> outlets_;
  std::map<int, uint64_t> peer_of_socket_;
  std::map<int, Inlet> inlets_;
  Batch scratch_ = Batch(kReadAtOnce);
};

}  // namespace

std::unique_ptr<Transport> OpenSocketTransport(TransportOptions options) {
  return std::make_unique<SocketTransport>(std::move(options));
}

}  // namespace mpid::daemon
