// Floors of TCP on the loopback device, direct and through a relay at each end.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

#include "bench/floors/floors.h"
#include "bench/floors/sides.h"

namespace floors {
namespace {

// Both ends of a TCP connection on the loopback device, which never block.
class Connection {
 public:
  Connection() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends_[0] = socket(AF_INET, SOCK_STREAM, 0);
    Require(bind(listener, name, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, name, &size) == 0 && connect(ends_[0], name, size) == 0,
            "connecting");
    ends_[1] = accept(listener, nullptr, nullptr);
    close(listener);
    const int on = 1;
    for (const int end : ends_) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { std::ranges::for_each(ends_, close); }

  // `call` is send or recv.
  template <typename Call>
  void Move(Call call, int side, Bytes data) const {
    while (!data.empty()) {
      const ssize_t moved = call(ends_[side], data.data(), data.size(), MSG_DONTWAIT);
      Require(moved > 0 || errno == EAGAIN, "using a socket");
      moved > 0 ? void(data = data.subspan(static_cast<size_t>(moved))) : void(sched_yield());
    }
  }

 private:
  std::array<int, 2> ends_{};
};

// Each side has a relay on its core, which owns the socket and copies nothing itself.
struct Relays {
  explicit Relays(size_t fragment) : outward(fragment, 2, true), inward(fragment, 2, true) {}

  void Send(int side, size_t bytes) const {
    outward.to[side]->Read(bytes, [&](Bytes data, size_t) { connection.Move(send, side, data); });
  }
  void Receive(int side, size_t bytes) const {
    inward.to[side]->Write(bytes, [&](Bytes data, size_t) { connection.Move(recv, side, data); });
  }

  // Times `step` while each relay repeats `relay`.
  template <typename Relay, typename Step>
  static double TimeBeside(Relay relay, Step step) {
    const auto start = [&](int side) {
      return Start(side, [&] {
        for (;;) relay(side);
      });
    };
    const std::array relays{start(0), start(1)};
    const double time = Time(step);
    std::ranges::for_each(relays, Stop);
    return time;
  }

  Connection connection;
  Rings outward;
  Rings inward;
};

// As doubles.
void Add(Bytes one, const char* other, char* out) {
  using Line = double __attribute__((vector_size(64), aligned(1), may_alias));
  for (size_t at = 0; at < one.size(); at += sizeof(Line)) {
    *reinterpret_cast<Line*>(out + at) =
        *reinterpret_cast<const Line*>(&one[at]) + *reinterpret_cast<const Line*>(other + at);
  }
}

}  // namespace

double Tcp(size_t bytes) {
  const Connection connection;
  std::vector<char> data(bytes, 1);
  const auto trip = [&](int side, pid_t) {
    if (side == 0) connection.Move(send, side, data);
    connection.Move(recv, side, data);
    if (side == 1) connection.Move(send, side, data);
  };
  return Time(trip) / 2;
}

double RelayedTcp(size_t bytes) {
  const Relays relays(std::min(bytes, Ring::kLargest));
  std::vector<char> data(bytes, 1);
  const auto relay = [&](int side) {
    if (side == 0) relays.Send(side, bytes);
    relays.Receive(side, bytes);
    if (side == 1) relays.Send(side, bytes);
  };
  const auto trip = [&](int side, pid_t) {
    if (side == 0) relays.outward.to[side]->Write(data);
    relays.inward.to[side]->Read(data);
    if (side == 1) relays.outward.to[side]->Write(data);
  };
  return Relays::TimeBeside(relay, trip) / 2;
}

// The relay sends a window as one batch, and it is answered.
double RelayedStream(size_t bytes) {
  const Relays answers(bytes);
  const Rings messages(bytes, kWindow, true);
  std::vector<char> data(kWindow * bytes, 1);
  const Bytes answer = Bytes(data).first(bytes);
  const auto relay = [&](int side) {
    if (side == 0) messages.to[0]->Read(data);
    side == 0 ? answers.connection.Move(send, side, data)
              : answers.connection.Move(recv, side, data);
    if (side == 1) messages.to[1]->Write(data);
    side == 0 ? answers.Receive(side, bytes) : answers.Send(side, bytes);
  };
  const auto window = [&](int side, pid_t) {
    PassWindow(side, *messages.to[side], data);
    side == 0 ? answers.inward.to[side]->Read(answer) : answers.outward.to[side]->Write(answer);
  };
  return Relays::TimeBeside(relay, window) / kWindow;
}

// Each side sums one half, and then they exchange the sums.
double RelayedSum(size_t bytes) {
  constexpr size_t kFragment = Ring::kLargest;
  const Relays relays(kFragment);
  std::vector<char> in(bytes);
  std::vector<char> out(bytes);
  const auto relay = [&](int side) {
    relays.Send(side, kFragment);
    relays.Receive(side, kFragment);
  };
  return Relays::TimeBeside(relay, [&](int side, pid_t) {
    const size_t own = side * bytes / 2;
    const size_t other = bytes / 2 - own;
    for (size_t at = 0; at < bytes / 2; at += kFragment) {
      relays.outward.to[side]->Write(Bytes(in).subspan(other + at, kFragment));
      relays.inward.to[side]->Read(
          kFragment, [&](Bytes part, size_t) { Add(part, &in[own + at], &out[own + at]); });
    }
    for (size_t at = 0; at < bytes / 2; at += kFragment) {
      relays.outward.to[side]->Write(Bytes(out).subspan(own + at, kFragment));
      relays.inward.to[side]->Read(Bytes(out).subspan(other + at, kFragment));
    }
  });
}

}  // namespace floors
