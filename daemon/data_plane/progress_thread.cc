#include "daemon/data_plane/progress_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <utility>

#include "shm/wait/patience.h"
#include "trace/activity.h"
#include "tuning/tuning.h"

namespace mpid::daemon {
namespace {

// While a link waits for its peer's first answer, UCX's descriptor stays readable with nothing to
// do. After so many such wake-ups the thread naps without it, for the peer may need this core.
constexpr int kMostFalseAlarms = 3;
constexpr uint64_t kNap = tuning::kTimeSlice / 2;

// A thread that asks for short time slices is run as soon as it wakes, even on a core where a rank
// computes, but its yields hardly give way to one that waits. Kernels before 6.12 ignore the
// request, and favour a thread that has slept anyway.
void AskForSlices(bool are_short) {
  struct {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime;
    uint64_t deadline;
    uint64_t period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER) {
    return;
  }
  attributes.runtime = are_short ? 100'000 : 0;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

ProgressThread::ProgressThread(const ops::Site& site, Duties duties)
    : duties_(std::move(duties)),
      shares_core_(site.node().options.profile.shares_cores ||
                   !site.node().options.daemon_progress),
      may_listen_(!site.node().options.profile.oversubscribed),
      gateway_(duties_.gateway),
      takes_ranks_core_(site.node().options.profile.shares_cores &&
                        !site.node().options.daemon_progress),
      lingers_(site.node().options.daemon_progress || duties_.gateway != nullptr),
      driver_(site, duties_.endpoints),
      look_interval_(tuning::kTimeSlice),
      thread_([this] {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);  // They are the supervisor's.
        try {
          Run();
        } catch (const std::exception& failure) {
          duties_.on_failure(failure.what());
        }
      }) {}

ProgressThread::~ProgressThread() {
  AskToStop();
  thread_.join();
}

void ProgressThread::AskToStop() {
  stopping_.store(true, std::memory_order_relaxed);  // The eventfd orders it.
  eventfd_write(duties_.wake_fd, 1);
}

void ProgressThread::UseSlices(bool are_short) {
  if (shares_core_ && std::exchange(has_short_slices_, are_short) != are_short) {
    AskForSlices(are_short);
  }
}

void ProgressThread::Run() {
  shm::Patience patience(shares_core_ ? shm::Core::kShared : shm::Core::kOwn);
  bool expects_more = false;
  bool has_paused = false;
  while (!stopping_.load(std::memory_order_relaxed)) {
    const bool has_worked = Work() || (has_paused && Listen());
    expects_more = (expects_more || has_worked) && lingers_ && !stands_in_;
    UseSlices(/*are_short=*/!expects_more);
    if (has_worked) {
      has_paused = false;
      // A rank on the same core should take what has arrived at once, and from the cache.
      if (shares_core_ && std::exchange(just_received_, false) && !stands_in_) shm::GiveWay();
      patience.Renew();
      false_alarms_ = 0;
    } else if (expects_more && patience.Pause()) {
      has_paused = true;
    } else {
      UseSlices(/*are_short=*/true);
      Sleep();
      expects_more = awaits_answer_ = false;
    }
  }
}

// The rank beside this thread has had a turn since the last batch left, and has added nothing. So
// it probably waits too, and more turns would only keep the answer waiting.
bool ProgressThread::Listen() {
  if (!std::exchange(awaits_answer_, false) || !may_listen_) return false;
  const uint64_t end = shm::MonotonicNanoseconds() + tuning::kLongestListening;
  while (shm::MonotonicNanoseconds() < end) {
    if (Work()) return true;
  }
  return false;
}

bool ProgressThread::Work() {
  const std::lock_guard lock(working_);
  LookAtMarks(shm::MonotonicNanoseconds());
  const bool served = Traced(trace::Activity::kEngine, [this] { return driver_.Serve(); });
  if (gateway_ == nullptr) return served;
  lingers_ = true;
  const uint64_t received = gateway_->bytes_received();
  const uint64_t sent = gateway_->bytes_sent();
  const bool carried = Traced(trace::Activity::kNetwork, [this] { return gateway_->Progress(); });
  stands_in_ = takes_ranks_core_ && driver_.HasAdopted();
  has_spilled_ = gateway_->inbound().has_spilled();
  just_received_ = gateway_->bytes_received() != received;
  awaits_answer_ = (awaits_answer_ || gateway_->bytes_sent() != sent) && !just_received_;
  return served || carried;
}

uint64_t ProgressThread::HurriedAt() const {
  const uint64_t at = duties_.bells->hurried_at.load(std::memory_order_relaxed);  // A hint.
  return at != 0 ? at : UINT64_MAX;
}

void ProgressThread::LookAtMarks(uint64_t now) {
  std::atomic<bool>& flag = duties_.bells->hurried;
  // Relaxed: hints, as in Site::Hurry.
  bool hurried =
      flag.load(std::memory_order_relaxed) && flag.exchange(false, std::memory_order_relaxed);
  if (now >= HurriedAt()) {
    duties_.bells->hurried_at.store(0, std::memory_order_relaxed);
    hurried = true;
  }
  if (now < next_look_ && !hurried) return;
  const bool has_marks = driver_.HasMarks();
  if (has_marks) last_mark_seen_ = now;
  const bool adopted = has_marks && Traced(trace::Activity::kStandIn,
                                           [&] { return driver_.AdoptAbandoned(hurried); });
  look_interval_ =
      adopted ? tuning::kTimeSlice : std::min(2 * look_interval_, tuning::kLongestLook);
  next_look_ = now + look_interval_;
}

bool ProgressThread::PrepareToSleep(shm::Doorbell& bell, bool parks, std::span<pollfd> events) {
  const std::lock_guard lock(working_);
  bell.Arm();
  if (driver_.HasSummons() || (parks && driver_.HasMarks())) return false;
  if (gateway_ == nullptr) return true;
  const Gateway::Descriptors fds = gateway_->fds();
  std::transform(fds.begin(), fds.end(), events.begin(), [](int fd) { return pollfd{fd, POLLIN}; });
  return gateway_->PrepareToSleep();
}

void ProgressThread::Sleep() {
  const uint64_t now = shm::MonotonicNanoseconds();
  // While the timer runs, a rank's mark costs it no system call.
  const bool parks = now - last_mark_seen_ > tuning::kLongestBackoff && !has_spilled_;
  shm::Doorbell& bell = parks ? duties_.bells->parked : duties_.bells->dozing;
  std::array<pollfd, 1 + std::tuple_size_v<Gateway::Descriptors>> events;
  events.fill({.fd = -1});
  events[0] = {duties_.wake_fd, POLLIN};
  if (PrepareToSleep(bell, parks, std::span(events).subspan(1))) {
    const bool naps = false_alarms_ == kMostFalseAlarms;
    const uint64_t until = std::max(std::min(next_look_, HurriedAt()), now);
    const timespec timer{0, static_cast<long>(naps ? kNap : until - now)};
    const int ready =
        ppoll(events.data(), naps ? 1 : events.size(), parks && !naps ? nullptr : &timer, nullptr);
    eventfd_t rings = 0;
    if (events[0].revents != 0) eventfd_read(duties_.wake_fd, &rings);
    false_alarms_ = ready > 0 && rings == 0 ? false_alarms_ + 1 : 0;
  }
  bell.Disarm();
  if (parks) {
    // A mark is looked at now, and again soon.
    next_look_ = 0;
    look_interval_ = tuning::kTimeSlice / 2;
  }
}

}  // namespace mpid::daemon
