#include "daemon/service/daemon.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

#include "daemon/service/api_server.h"
#include "daemon/service/certificate_check.h"
#include "daemon/service/job_table.h"
#include "daemon/service/metrics.h"
#include "proto/daemon_client.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kLinger(300);
constexpr milliseconds kPauseWhenExhausted(100);
// So that a stream of workers cannot keep out callers, or the watchdog.
constexpr int kMostWorkersAtOnce = SOMAXCONN;
// Tells deploy/systemd/mpid.service to stop the sockets too, which would start mpid again.
constexpr int kStatusOfShutdown = 3;

void PrepareProcess() {
  // Workers are reaped by the kernel. Unlike SIG_IGN, this is not passed on to them.
  struct sigaction action {};
  action.sa_flags = SA_NOCLDWAIT;
  sigaction(SIGCHLD, &action, nullptr);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // Its starter's folder must stay free to be unmounted.
  if (chdir("/") != 0) spdlog::warn("cannot enter /: {}", strerror(errno));
  proto::PrepareGrpc();
}

struct Arrival {
  shm::UniqueFd socket;
  std::optional<Caller> caller;  // Unless it is turned away.
};

// Its socket is empty if nobody waits.
Arrival Admit(int listener, const Config& config) {
  Arrival arrival{os::Accept(listener)};
  if (arrival.socket) {
    arrival.caller = Identify(arrival.socket.get(), config);
    if (!arrival.caller) {
      spdlog::warn("refused a caller of user {}", os::PeerOf(arrival.socket.get()).uid);
    }
  } else if (errno != EAGAIN) {
    spdlog::error("cannot accept a caller: {}", strerror(errno));
    std::this_thread::sleep_for(kPauseWhenExhausted);
  }
  return arrival;
}

// Tells systemd that the main loop still turns.
class Watchdog {
 public:
  explicit Watchdog(bool service) {
    if (uint64_t limit = 0; service && sd_watchdog_enabled(/*unset_environment=*/0, &limit) > 0) {
      period_ = std::chrono::microseconds(limit / 2);
    }
  }

  // Returns the time-out for poll.
  int Feed() {
    if (!period_) return -1;
    const Clock::time_point now = Clock::now();
    if (now >= next_) {
      sd_notify(0, "WATCHDOG=1");
      next_ = now + *period_;
    }
    return static_cast<int>(std::chrono::ceil<milliseconds>(next_ - now).count());
  }

 private:
  std::optional<Clock::duration> period_;
  Clock::time_point next_;
};

// Logs at the start, and then daily, if a certificate is about to expire.
class ExpiryWatch {
 public:
  explicit ExpiryWatch(const Config& config) : credentials_(config.credentials) {}

  // Returns the time-out for poll, which is no later than `timeout`.
  int Look(int timeout) {
    if (!credentials_) return timeout;
    const Clock::time_point now = Clock::now();
    if (now >= next_) {
      for (const std::string& warning : ExpiryWarnings(*credentials_)) spdlog::warn("{}", warning);
      next_ = now + std::chrono::hours(24);
    }
    const auto own = static_cast<int>(std::chrono::ceil<milliseconds>(next_ - now).count());
    return timeout < 0 ? own : std::min(timeout, own);
  }

 private:
  const std::optional<proto::Credentials>& credentials_;
  Clock::time_point next_;
};

}  // namespace

void RunDaemon(const proto::DaemonSockets& sockets, const Config& config, Lifetime lifetime) {
  PrepareProcess();
  const shm::UniqueFd departures(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  const shm::UniqueFd shutdown(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  RateLimit rate(config);
  JobTable jobs(config, rate, [&departures] { eventfd_write(departures.get(), 1); });
  const Node node{config, jobs, rate, [&shutdown] { eventfd_write(shutdown.get(), 1); }};
  ApiServer api(node);
  absl::Status listening = config.credentials ? api.Listen() : absl::OkStatus();
  absl::StatusOr<std::shared_ptr<void>> metrics = nullptr;
  if (config.metrics_port != 0) {
    metrics = ServeMetrics(proto::HostAndPort(config.metrics_listen, config.metrics_port), jobs);
    listening.Update(metrics.status());
  }
  if (!listening.ok()) {
    fprintf(stderr, "mpid: %s\n", std::string(listening.message()).c_str());
    _exit(1);
  }
  spdlog::info("ready");
  if (config.service) sd_notify(0, "READY=1");
  Watchdog watchdog(config.service);
  ExpiryWatch expiry(config);

  std::array<pollfd, 5> watched = {{
      {.fd = lifetime == Lifetime::kOneJob ? STDIN_FILENO : -1},
      {.fd = shutdown.get(), .events = POLLIN},
      {.fd = sockets.api.get(), .events = POLLIN},
      {.fd = sockets.workers.get(), .events = POLLIN},
      {.fd = departures.get(), .events = POLLIN},
  }};
  pollfd& lifeline = watched[0];
  const pollfd& stop = watched[1];
  const bool transient = lifetime == Lifetime::kWhileUsed || lifetime == Lifetime::kOneJob;
  const milliseconds linger = lifetime == Lifetime::kWhileUsed ? kLinger : milliseconds(0);
  Clock::time_point last_job = Clock::now();
  while (stop.revents == 0) {
    int timeout = expiry.Look(watchdog.Feed());
    if (transient && lifeline.fd < 0 && jobs.empty()) {
      const auto left = std::chrono::ceil<milliseconds>(last_job + linger - Clock::now());
      timeout = std::max<int>(0, left.count());
    }
    // A worker that calls just now finds its link closed, and starts the next mpid.
    if (poll(watched.data(), watched.size(), timeout) == 0 && transient) _exit(0);
    if (lifeline.revents != 0) lifeline.fd = -1;
    if (eventfd_t count = 0; eventfd_read(departures.get(), &count) == 0) last_job = Clock::now();
    // Workers before the caller, which must see every job that started before it called.
    Arrival client = Admit(sockets.api.get(), config);
    for (int count = 0; count < kMostWorkersAtOnce; ++count) {
      Arrival worker = Admit(sockets.workers.get(), config);
      if (!worker.socket) break;
      if (worker.caller) jobs.Add(std::move(worker.socket));
    }
    if (client.caller) api.Serve(std::move(client.socket), *client.caller);
  }
  api.Finish();
  _exit(lifetime == Lifetime::kActivated ? kStatusOfShutdown : 0);
}

}  // namespace mpid::daemon
