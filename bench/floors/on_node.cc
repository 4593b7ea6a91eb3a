// Floors of shared memory, and of the kernel's copies between processes.
#include <sys/uio.h>

#include <memory>
#include <thread>
#include <utility>

#include "bench/floors/floors.h"
#include "bench/floors/sides.h"

namespace floors {
namespace {

// Whole pages, which copy faster than what malloc gives.
class Pages {
 public:
  explicit Pages(size_t size)
      : start_(static_cast<char*>(std::aligned_alloc(4 * kKib, size))), size_(size) {}
  Bytes bytes() const { return {start_.get(), size_}; }

 private:
  std::unique_ptr<char, decltype([](char* start) { std::free(start); })> start_;
  size_t size_;
};

// Both sides have `bytes` at the same address.
void CopyAcross(decltype(process_vm_readv) copy, pid_t other, Bytes own, Bytes theirs) {
  const iovec local{own.data(), own.size()};
  const iovec remote{theirs.data(), theirs.size()};
  Require(copy(other, &local, 1, &remote, 1, 0) == std::ssize(own), "copying between processes");
}

// The time for each message of a window that `pass` moves, and that is then acknowledged.
double TimeWindows(size_t bytes, void (*pass)(int side, Ring& ring, Bytes data)) {
  const Rings rings(bytes);
  const Rings answers;
  std::vector<char> data(kWindow * bytes, 1);
  const auto window = [&](int side, pid_t) {
    pass(side, *rings.to[1], data);
    answers.Meet(side);
  };
  return Time(window) / kWindow;
}

}  // namespace

// Each side for itself. The time for each byte shows where the caches end.
double Copy(size_t bytes) {
  const Pages in(bytes);
  const Pages out(bytes);
  bool filled = false;
  return Time([&](int, pid_t) {
    // Each side writes its own, or the kernel would find them shared since the fork.
    if (!std::exchange(filled, true)) std::ranges::fill(in.bytes(), 1);
    std::ranges::copy(in.bytes(), out.bytes().begin());
  });
}

double TwoCopies(size_t bytes) {
  const Rings rings(std::min(bytes, 8 * kKib), 32);
  std::vector<char> data(bytes, 1);
  return Time([&](int side, pid_t) { rings.Bounce(side, data); }) / 2;
}

double Stream(size_t bytes) {
  return TimeWindows(bytes, [](int side, Ring& ring, Bytes data) {
    side == 0 ? ring.Write(data) : ring.Read(data);
  });
}

double GuardedStream(size_t bytes) { return TimeWindows(bytes, PassWindow); }

void PassWindow(int side, Ring& ring, Bytes data) {
  static std::atomic<bool> lock;
  const size_t bytes = data.size() / kWindow;
  for (size_t i = 0; i < kWindow; ++i) {
    while (lock.exchange(true, std::memory_order_acquire)) continue;
    if (side == 0) {
      ring.Write(data.subspan(i * bytes, bytes));
      std::atomic_thread_fence(std::memory_order_seq_cst);
    }
    lock.store(false, std::memory_order_release);
  }
  if (side == 1) ring.Read(data);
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

double StoreAndFence(size_t /*bytes*/) {
  static std::atomic<uint64_t> word;
  return Time([](int, pid_t) {
    word.store(1, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  });
}

double AddAndFence(size_t /*bytes*/) {
  static std::atomic<uint64_t> word;
  return Time([](int, pid_t) {
    word.fetch_add(1, std::memory_order_seq_cst);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  });
}

// After 50 ms asleep, one look at what the other side has written, between two at the clock. As in
// the bench, the slower side of each round counts.
double ColdLook(size_t bytes) {
  constexpr size_t kRounds = 7;
  const Rings rings(bytes, 1, true);
  std::vector<char> data(bytes);
  const auto look = [&](int side) {
    rings.to[1 - side]->Write(data);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const Clock::time_point start = Clock::now();
    rings.to[side]->Read(bytes, [](Bytes /*fragment*/, size_t /*at*/) {});
    return MicrosecondsSince(start);
  };
  Ring& reports = Ring::New(sizeof(double), 1, true);
  double theirs = 0;
  const pid_t other = Start(1, [&] {
    for (size_t round = 0; round < kRounds; ++round) {
      theirs = look(1);
      reports.Write(BytesOf(theirs));
    }
  });
  std::array<double, kRounds> times{};
  for (double& time : times) {
    time = look(0);
    reports.Read(BytesOf(theirs));
    time = std::max(time, theirs);
  }
  Stop(other);
  std::ranges::sort(times);
  return times[kRounds / 2];
}

}  // namespace floors
