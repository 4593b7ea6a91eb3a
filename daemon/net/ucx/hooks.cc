#include "daemon/net/ucx/hooks.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <ucs/debug/log_def.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "os/tcp_patience.h"
#include "tuning/tuning.h"

namespace mpid::daemon::ucx {
namespace {

struct Settings {
  std::chrono::seconds outage{};
  std::function<void(const std::string&)> on_failure;
  bool shows_log = false;
};
// Never freed: UCX leaves a thread behind.
const Settings* settings = nullptr;

thread_local std::array<char, 384> last_complaint{};
thread_local bool is_callers_thread = false;  // And not UCX's own.

// Empty unless it is about memory for the NIC.
std::string AdviceOn(std::string_view complaint) {
  const auto has = [complaint](std::string_view words) {
    return complaint.find(words) != std::string_view::npos;
  };
  if (!has("ulimit -l") && !has("ibv_reg_mr") && !has("Failed to allocate memory pool") &&
      !(has("ibv_") && has("Cannot allocate memory"))) {
    return "";
  }
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  if (locked.rlim_max == RLIM_INFINITY) return "; the node may be short of memory";
  return "; only " + std::to_string(locked.rlim_max >> 10) +
         " KiB may be locked here, so raise the hard limit of ulimit -l, or use TCP with "
         "UCX_TLS=tcp";
}

// When UCX gets no memory for the NIC it only logs that, and tries again for good. Some of those
// loops never return to their caller, so an exception is the one way out. It leaves UCX unfit for
// use, but the job is over.
void NoteIfOutOfMemory(const std::string& complaint) {
  constexpr int kMostTries = 64;
  static std::atomic<int> tries{0};
  const std::string advice = AdviceOn(complaint);
  if (advice.empty()) return;
  const std::string cause = "UCX cannot get memory for the network: " + complaint + advice;
  const int tried = tries.fetch_add(1, std::memory_order_relaxed);  // It guards nothing else.
  if (tried == 0 && settings->on_failure) settings->on_failure(cause);
  if (tried >= kMostTries && is_callers_thread) throw std::runtime_error(cause);
}

// UCX would print a line about each peer that vanishes, beside the one message that names the
// cause. Its words go into that message instead, unless the user has asked for its log.
ucs_log_func_rc_t OnLog(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                        ucs_log_level_t level, const ucs_log_component_config_t* /*config*/,
                        const char* format, va_list arguments) {
  if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
  vsnprintf(last_complaint.data(), last_complaint.size(), format, arguments);
  if (level == UCS_LOG_LEVEL_ERROR) NoteIfOutOfMemory(last_complaint.data());
  return settings->shows_log ? UCS_LOG_FUNC_RC_CONTINUE : UCS_LOG_FUNC_RC_STOP;
}

// BBR paces a socket at the rate that it has seen, which for a job's bursts is far below the
// link's. Any other choice of the site's stands. Reno is the one that every user may have.
void AvoidPacing(int socket) {
  std::array<char, 17> name{};
  socklen_t size = name.size() - 1;
  getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.data(), &size);
  if (!std::string_view(name.data()).starts_with("bbr")) return;
  for (const std::string_view other : {"cubic", "reno"}) {
    if (setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, other.data(), other.size()) == 0) return;
  }
}

}  // namespace

void AllowThrowing() { is_callers_thread = true; }

void InstallHooks(const TransportOptions& options) {
  AllowThrowing();
  static std::once_flag once;
  std::call_once(once, [&options] {
    settings = new Settings{options.outage, options.on_failure, getenv("UCX_LOG_LEVEL") != nullptr};
    ucs_log_push_handler(OnLog);
  });
}

std::string Explain(ucs_status_t status) {
  const std::string complaint = std::exchange(last_complaint, {}).data();
  return ucs_status_string(status) + (complaint.empty() ? "" : " (" + complaint + ")") +
         AdviceOn(complaint);
}

void Check(ucs_status_t status, const std::string& what) {
  if (status != UCS_OK) throw std::runtime_error("UCX cannot " + what + ": " + Explain(status));
}

// UCX has no setting for these options, and does not show its sockets. But it calls this function
// of its own for each, and finds the plug-in's first. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] ucs_status_t ucs_socket_setopt(int socket, int level,
                                                                         int option,
                                                                         const void* value,
                                                                         socklen_t size) {
  if (level == IPPROTO_TCP && option == TCP_NODELAY && settings != nullptr) {
    os::OutlastOutage(socket, settings->outage);
    AvoidPacing(socket);
    // What waits in the gateway can be passed, and what waits in the socket cannot.
    const auto unsent = static_cast<int>(tuning::kMostUnsent);
    setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof unsent);
  }
  static const auto own =
      reinterpret_cast<decltype(&ucs_socket_setopt)>(dlsym(RTLD_NEXT, "ucs_socket_setopt"));
  return own(socket, level, option, value, size);
}

}  // namespace mpid::daemon::ucx
