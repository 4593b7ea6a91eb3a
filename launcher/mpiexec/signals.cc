#include "launcher/mpiexec/signals.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include <array>
#include <chrono>
#include <optional>

#include "absl/strings/str_format.h"

namespace mpid::launcher {
namespace {

using Clock = std::chrono::steady_clock;

// timeout(1) and shells signal both a process and its group, which is not the user insisting.
constexpr std::chrono::milliseconds kEcho(250);
// Once asked to end, mpiexec waits no longer than this for a reader that takes none of its output.
constexpr std::chrono::milliseconds kReaderPatience(1000);

[[noreturn]] void ExitAsIfKilled(int signal) { _exit(128 + signal); }

shm::UniqueFd Timer(uint32_t seconds) {
  if (seconds == 0) return {};
  shm::UniqueFd timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  const itimerspec once{.it_value = {.tv_sec = seconds}};
  timerfd_settime(timer.get(), 0, &once, nullptr);
  return timer;
}

}  // namespace

v1::Outcome OutcomeOfTimeout(uint32_t seconds) {
  v1::Outcome outcome;
  outcome.set_exit_status(kStatusOfTimeout);
  outcome.add_causes(absl::StrFormat("the job was ended at its time limit of %d s", seconds));
  return outcome;
}

sigset_t BlockSignals() {
  sigset_t forwarded;
  sigemptyset(&forwarded);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&forwarded, signal);
  }
  sigset_t blocked = forwarded;
  sigaddset(&blocked, SIGPIPE);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  return forwarded;
}

SignalForwarder::SignalForwarder(const sigset_t& signals, proto::Channel& worker,
                                 const OutputWriter& writer, uint32_t timeout_seconds)
    : worker_(worker),
      writer_(writer),
      timeout_seconds_(timeout_seconds),
      signals_(signalfd(-1, &signals, SFD_CLOEXEC)),
      quit_(eventfd(0, EFD_CLOEXEC)),
      timer_(Timer(timeout_seconds)),
      thread_(&SignalForwarder::Run, this) {}

SignalForwarder::~SignalForwarder() {
  eventfd_write(quit_.get(), 1);
  thread_.join();
}

void SignalForwarder::Run() {
  std::array<pollfd, 3> watched = {{
      {.fd = signals_.get(), .events = POLLIN},
      {.fd = quit_.get(), .events = POLLIN},
      {.fd = timer_.get(), .events = POLLIN},
  }};
  std::optional<Clock::time_point> asked_to_end;
  int ending_signal = 0;
  for (;;) {
    const int ready =
        poll(watched.data(), watched.size(), asked_to_end ? kReaderPatience.count() : -1);
    if (watched[1].revents != 0) return;
    if (ready == 0 && writer_.StuckFor(kReaderPatience)) {
      if (timed_out()) _exit(kStatusOfTimeout);
      ExitAsIfKilled(ending_signal);
    }
    if (watched[2].revents != 0) {
      watched[2].fd = -1;
      timed_out_.store(true, std::memory_order_relaxed);
      asked_to_end = Clock::now();
      v1::Order order;
      *order.mutable_stop()->mutable_outcome() = OutcomeOfTimeout(timeout_seconds_);
      worker_.Send(order);
      continue;
    }
    signalfd_siginfo info{};
    if (ready <= 0 || read(signals_.get(), &info, sizeof info) != sizeof info) continue;
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) {
      if (signal == ending_signal && Clock::now() - *asked_to_end < kEcho) continue;
      // The worker kills the ranks when its link closes.
      if (signal == ending_signal && signal != SIGHUP) ExitAsIfKilled(signal);
      asked_to_end = Clock::now();
      ending_signal = signal;
    }
    Forward(signal);
  }
}

void SignalForwarder::Forward(int signal) {
  v1::Order order;
  order.set_signal(signal);
  worker_.Send(order);
  if (signal == SIGTSTP) raise(SIGSTOP);
}

}  // namespace mpid::launcher
