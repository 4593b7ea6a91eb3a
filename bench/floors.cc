// What the machine's own mechanisms take, with no MPI: no matching, no checks, one message size.
// Each case has two sides, bound to two cores. No MPI that uses a mechanism can be faster than it.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>
#include <span>
#include <vector>

namespace {

using Bytes = std::span<char>;
constexpr size_t kKib = 1 << 10;
constexpr size_t kMib = 1 << 20;

void Require(bool holds, const char* what) {
  if (holds) return;
  std::perror(what);
  std::_Exit(1);
}

// Fragments in shared memory, in one direction. The flag shares a line with the first bytes.
class Ring {
 public:
  static constexpr size_t kLargest = 128 * kKib;

  // `yields`: the other end is on the same core.
  static Ring& New(size_t fragment, uint64_t slots, bool yields) {
    void* memory = mmap(nullptr, sizeof(Ring) + slots * Stride(fragment), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Require(memory != MAP_FAILED, "mmap");
    return *new (memory) Ring(fragment, slots, yields);
  }

  // These call `fill` or `drain` with each fragment of a message, and its offset.
  template <typename Fill>
  void Write(size_t bytes, Fill fill) {
    for (size_t at = 0; at < bytes; at += fragment_) {
      while (written_ - known_read_ == slots_) {
        known_read_ = read_.load(std::memory_order_acquire);
        if (written_ - known_read_ == slots_) Pause();
      }
      fill(Data(written_, bytes - at), at);
      Flag(written_).store(written_ + 1, std::memory_order_release);
      ++written_;
    }
  }
  template <typename Drain>
  void Read(size_t bytes, Drain drain) {
    for (size_t at = 0; at < bytes; at += fragment_) {
      const uint64_t turn = read_.load(std::memory_order_relaxed);
      while (Flag(turn).load(std::memory_order_acquire) != turn + 1) Pause();
      drain(Data(turn, bytes - at), at);
      read_.store(turn + 1, std::memory_order_release);
    }
  }
  void Write(Bytes from) {
    Write(from.size(), [from](Bytes to, size_t at) { memcpy(to.data(), &from[at], to.size()); });
  }
  void Read(Bytes to) {
    Read(to.size(), [to](Bytes from, size_t at) { memcpy(&to[at], from.data(), from.size()); });
  }

 private:
  using Word = std::atomic<uint64_t>;

  Ring(size_t fragment, uint64_t slots, bool yields)
      : fragment_(fragment), slots_(slots), yields_(yields) {}
  static size_t Stride(size_t fragment) { return (sizeof(Word) + fragment + 63) / 64 * 64; }
  char* Slot(uint64_t turn) {
    return reinterpret_cast<char*>(this + 1) + (turn & (slots_ - 1)) * Stride(fragment_);
  }
  Word& Flag(uint64_t turn) { return *reinterpret_cast<Word*>(Slot(turn)); }
  Bytes Data(uint64_t turn, size_t left) {
    return {Slot(turn) + sizeof(Word), std::min(left, fragment_)};
  }
  void Pause() const {
    if (yields_) sched_yield();
  }

  const size_t fragment_;
  const uint64_t slots_;  // A power of two.
  const bool yields_;
  alignas(128) uint64_t written_ = 0;
  uint64_t known_read_ = 0;
  alignas(128) Word read_{0};
};

// A ring towards each side.
struct Rings {
  explicit Rings(size_t fragment = 8, uint64_t slots = 128, bool yields = false)
      : to{&Ring::New(fragment, slots, yields), &Ring::New(fragment, slots, yields)} {}

  void Bounce(int side, Bytes data) const {
    if (side == 0) to[1]->Write(data);
    to[side]->Read(data);
    if (side == 1) to[0]->Write(data);
  }
  void Meet(int side) const {
    std::array<char, 8> word{};
    to[1 - side]->Write(word);
    to[side]->Read(word);
  }

  std::array<Ring*, 2> to;
};

// Runs `function` in a process on the first or second CPU, which ends when this one does.
pid_t Start(int core, const std::function<void()>& function) {
  const pid_t child = fork();
  Require(child >= 0, "fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != core) CPU_CLR(cpu, &cpus);
  }
  Require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "binding to two CPUs");
  function();
  std::_Exit(0);
}

void Stop(pid_t child) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

// The median microseconds of `step` on side 0. It is given the side, and the other side's process.
template <typename Step>
double Time(Step step) {
  using Clock = std::chrono::steady_clock;
  Ring& pids = Ring::New(sizeof(pid_t), 1, true);
  Ring& results = Ring::New(sizeof(double), 1, true);
  const auto bytes_of = [](auto& value) {
    return Bytes(reinterpret_cast<char*>(&value), sizeof value);
  };
  const pid_t second = Start(1, [&] {
    pid_t first = 0;
    pids.Read(bytes_of(first));
    for (;;) step(1, first);
  });
  const pid_t first = Start(0, [&] {
    pid_t self = getpid();
    pids.Write(bytes_of(self));
    std::vector<double> batches;
    for (int steps = 1; batches.size() < 21;) {
      const Clock::time_point start = Clock::now();
      for (int i = 0; i < steps; ++i) step(0, second);
      const double spent = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
      spent < 2000 ? void(steps *= 2) : batches.push_back(spent / steps);
    }
    std::ranges::sort(batches);
    results.Write(bytes_of(batches[batches.size() / 2]));
    kill(second, SIGKILL);  // Before it finds this process gone.
  });
  int status = 0;
  waitpid(first, &status, 0);
  Stop(second);
  if (status != 0) std::_Exit(1);
  double microseconds = 0;
  results.Read(bytes_of(microseconds));
  return microseconds;
}

double TwoCopies(size_t bytes) {
  const Rings rings(std::min(bytes, 8 * kKib), 32);
  std::vector<char> data(bytes, 1);
  return Time([&](int side, pid_t) { rings.Bounce(side, data); }) / 2;
}

double Stream(size_t bytes) {
  constexpr int kWindow = 64;
  const Rings rings(bytes);
  const Rings answers;
  std::vector<char> data(kWindow * bytes, 1);
  const auto window = [&](int side, pid_t) {
    side == 0 ? rings.to[1]->Write(data) : rings.to[1]->Read(data);
    answers.Meet(side);
  };
  return Time(window) / kWindow;
}

// Both sides have `bytes` at the same address.
void CopyAcross(decltype(process_vm_readv) copy, pid_t other, Bytes own, Bytes theirs) {
  const iovec local{own.data(), own.size()};
  const iovec remote{theirs.data(), theirs.size()};
  Require(copy(other, &local, 1, &remote, 1, 0) == std::ssize(own), "copying between processes");
}

double HalfEach(size_t bytes) {
  const Rings rings;
  std::vector<char> data(bytes, 1);
  const auto trip = [&](int side, pid_t other) {
    for (const int sender : {0, 1}) {
      const Bytes half = Bytes(data).subspan(side == sender ? bytes / 2 : 0, bytes / 2);
      CopyAcross(side == sender ? process_vm_writev : process_vm_readv, other, half, half);
      rings.Meet(side);
    }
  };
  return Time(trip) / 2;
}

double Exchange(size_t bytes) {
  const Rings rings;
  std::vector<char> in(2 * bytes, 1);
  std::vector<char> out(2 * bytes, 1);
  return Time([&](int side, pid_t other) {
    const auto block = [&](Bytes all, int i) { return all.subspan(i == 0 ? 0 : bytes, bytes); };
    rings.Meet(side);
    std::ranges::copy(block(in, side), block(out, side).begin());
    CopyAcross(process_vm_readv, other, block(out, 1 - side), block(in, side));
    rings.Meet(side);
  });
}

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

// Each side has a relay on its core, which owns the socket and copies nothing itself.
double RelayedTcp(size_t bytes) {
  const Connection connection;
  const size_t fragment = std::min(bytes, Ring::kLargest);
  const Rings outward(fragment, 2, true);
  const Rings inward(fragment, 2, true);
  const auto relay = [&](int side) {
    for (int sender = 0;; sender = 1 - sender) {
      if (sender == side) {
        outward.to[side]->Read(bytes,
                               [&](Bytes data, size_t) { connection.Move(send, side, data); });
      } else {
        inward.to[side]->Write(bytes,
                               [&](Bytes data, size_t) { connection.Move(recv, side, data); });
      }
    }
  };
  const std::array relays{Start(0, [&] { relay(0); }), Start(1, [&] { relay(1); })};
  std::vector<char> data(bytes, 1);
  const double trip = Time([&](int side, pid_t) {
    if (side == 0) outward.to[side]->Write(data);
    inward.to[side]->Read(data);
    if (side == 1) outward.to[side]->Write(data);
  });
  std::ranges::for_each(relays, Stop);
  return trip / 2;
}

struct Floor {
  const char* name;
  double (*measure)(size_t bytes);
  size_t bytes;
};

constexpr std::array kFloors{
    Floor{"two-copies-8", TwoCopies, 8},
    Floor{"two-copies-1k", TwoCopies, kKib},
    Floor{"two-copies-64k", TwoCopies, 64 * kKib},
    Floor{"two-copies-16m", TwoCopies, 16 * kMib},
    Floor{"half-each-64k", HalfEach, 64 * kKib},
    Floor{"half-each-1m", HalfEach, kMib},
    Floor{"half-each-16m", HalfEach, 16 * kMib},
    Floor{"stream-8", Stream, 8},
    Floor{"exchange-64k", Exchange, 64 * kKib},
    Floor{"tcp-8", Tcp, 8},
    Floor{"tcp-1m", Tcp, kMib},
    Floor{"relayed-tcp-8", RelayedTcp, 8},
    Floor{"relayed-tcp-1m", RelayedTcp, kMib},
};

}  // namespace

// The argument is the number of repeats, of which the best counts.
int main(int argc, char** argv) {
  const long repeats = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1;
  std::printf("%-26s%4s%12s\n", "floor", "unit", "no MPI");
  for (const Floor& floor : kFloors) {
    double best = floor.measure(floor.bytes);
    for (long i = 1; i < repeats; ++i) best = std::min(best, floor.measure(floor.bytes));
    std::printf("%-26s%4s%12.4g\n", floor.name, "us", best);
    std::fflush(stdout);
  }
}
