#include "daemon/service/daemon.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "daemon/service/api_server.h"
#include "daemon/service/job_table.h"
#include "proto/daemon_client.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kLinger(300);
constexpr milliseconds kPauseWhenExhausted(100);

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

// The next waiting caller of this user, if there is one.
shm::UniqueFd Admit(int listener) {
  while (shm::UniqueFd caller = os::Accept(listener)) {
    if (os::PeerIsThisUser(caller.get())) return caller;
    spdlog::warn("refused a caller of user {}", os::PeerOf(caller.get()).uid);
  }
  if (errno != EAGAIN) {
    spdlog::error("cannot accept a caller: {}", strerror(errno));
    std::this_thread::sleep_for(kPauseWhenExhausted);
  }
  return {};
}

}  // namespace

void RunDaemon(const proto::DaemonSockets& sockets, Lifetime lifetime) {
  PrepareProcess();
  const shm::UniqueFd departures(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  JobTable jobs([&departures] { eventfd_write(departures.get(), 1); });
  ApiServer api(jobs);
  spdlog::info("ready");

  std::array<pollfd, 4> watched = {{
      {.fd = lifetime == Lifetime::kOneJob ? STDIN_FILENO : -1},
      {.fd = sockets.api.get(), .events = POLLIN},
      {.fd = sockets.workers.get(), .events = POLLIN},
      {.fd = departures.get(), .events = POLLIN},
  }};
  pollfd& lifeline = watched[0];
  const milliseconds linger = lifetime == Lifetime::kWhileUsed ? kLinger : milliseconds(0);
  Clock::time_point last_job = Clock::now();
  for (;;) {
    int timeout = -1;
    if (lifetime != Lifetime::kUntilSignal && lifeline.fd < 0 && jobs.empty()) {
      const auto left = std::chrono::ceil<milliseconds>(last_job + linger - Clock::now());
      timeout = std::max<int>(0, left.count());
    }
    // A worker that calls just now finds its link closed, and starts the next mpid.
    if (poll(watched.data(), watched.size(), timeout) == 0) _exit(0);
    if (lifeline.revents != 0) lifeline.fd = -1;
    if (eventfd_t count = 0; eventfd_read(departures.get(), &count) == 0) last_job = Clock::now();
    // Workers before the caller, which must see every job that started before it called.
    shm::UniqueFd caller = Admit(sockets.api.get());
    while (shm::UniqueFd worker = Admit(sockets.workers.get())) jobs.Add(std::move(worker));
    if (caller) api.Serve(std::move(caller));
  }
}

}  // namespace mpid::daemon
