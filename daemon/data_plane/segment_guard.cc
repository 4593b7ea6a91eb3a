#include "daemon/data_plane/segment_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

namespace mpid::daemon {
namespace {

constexpr int kSignal = SIGVTALRM;
constexpr timespec kCpuTimeBetweenLooks{.tv_sec = 1};
// As long as the workers below this one may take to stop.
constexpr std::chrono::seconds kTimeToEnd(5);

sigset_t OnlySignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kSignal);
  return signals;
}

}  // namespace

SegmentGuard::SegmentGuard(const ops::Node& node,
                           std::function<void(const std::string&)> on_failure)
    : on_failure_(std::move(on_failure)) {
  AddSeal(shm::segment_base);
  AddSeal(&node.options);
  AddSeal(&node.endpoints);
  node.ForEachEndpoint([this](const ops::Endpoint& endpoint) { AddSeal(&endpoint.self); });
  const sigset_t signals = OnlySignal();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::thread(&SegmentGuard::Run, this);
  Watch(getpid());
}

SegmentGuard::~SegmentGuard() {
  for (const auto& [process, timer] : timers_) timer_delete(timer);
  stopping_.store(true, std::memory_order_relaxed);  // The signal orders it.
  Look();
  thread_.join();
}

void SegmentGuard::AddSeal(const void* place) {
  Seal& seal = seals_.emplace_back(Seal{place});
  std::memcpy(&seal.word, place, sizeof seal.word);
}

// Where the kernel has no timer to spare, the job runs without.
void SegmentGuard::Watch(pid_t process) {
  sigevent event{.sigev_signo = kSignal, .sigev_notify = SIGEV_SIGNAL};
  clockid_t clock{};
  timer_t timer{};
  if (clock_getcpuclockid(process, &clock) != 0 || timer_create(clock, &event, &timer) != 0) return;
  const itimerspec period{kCpuTimeBetweenLooks, kCpuTimeBetweenLooks};
  timer_settime(timer, 0, &period, nullptr);
  timers_[process] = timer;
}

void SegmentGuard::Unwatch(pid_t process) {
  if (const auto entry = timers_.extract(process)) timer_delete(entry.mapped());
}

void SegmentGuard::Look() { pthread_kill(thread_.native_handle(), kSignal); }

void SegmentGuard::Run() {
  const sigset_t signals = OnlySignal();
  const auto is_whole = [](const Seal& seal) {
    return std::memcmp(seal.place, &seal.word, sizeof seal.word) == 0;
  };
  do {
    sigwaitinfo(&signals, nullptr);
    if (stopping_.load(std::memory_order_relaxed)) return;
  } while (std::all_of(seals_.begin(), seals_.end(), is_whole));
  on_failure_(
      "the job's shared memory has been written over; look for a wild pointer in the program, or "
      "for a write past the end of a window or of memory from MPI_Alloc_mem");
  std::this_thread::sleep_for(kTimeToEnd);
  _exit(1);
}

}  // namespace mpid::daemon
