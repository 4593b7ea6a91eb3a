// mpid: the node daemon. It keeps the table of jobs, answers mpictl, and starts workers for other
// nodes' daemons. It touches no message and none of a job's memory.
#include <fcntl.h>

#include "CLI/CLI.hpp"
#include "daemon/service/daemon.h"
#include "proto/settings.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

absl::StatusOr<proto::DaemonSockets> BindUserSockets() {
  const absl::StatusOr<v1::Settings> settings = proto::SettingsFromEnvironment();
  if (!settings.ok()) return settings.status();
  const std::string address = proto::UserDaemonAddress(*settings);
  absl::StatusOr<proto::DaemonSockets> sockets = proto::BindDaemonSockets(address);
  if (sockets.ok()) spdlog::info("listening on @{}", address);
  return sockets;
}

absl::StatusOr<proto::DaemonSockets> InheritedSockets() {
  using proto::DaemonSockets;
  for (const int fd : {DaemonSockets::kApi, DaemonSockets::kWorkers}) {
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
      return absl::InvalidArgumentError("--started-for is only for mpiexec and workers to use");
    }
  }
  return DaemonSockets{os::UniqueFd(DaemonSockets::kApi), os::UniqueFd(DaemonSockets::kWorkers)};
}

int Main(int argc, char** argv) {
  CLI::App app(
      "The node daemon of mpid. A job starts one by itself when none runs; one that is started by "
      "hand serves this user's jobs until it gets a signal.",
      "mpid");
  std::string owner;
  app.add_option("--started-for", owner)->check(CLI::IsMember({"user", "job"}))->group("");
  CLI11_PARSE(app, argc, argv);

  spdlog::set_default_logger(spdlog::stderr_logger_mt("mpid"));
  // A job's own daemons share its standard error.
  if (!owner.empty()) spdlog::set_level(spdlog::level::err);
  const absl::StatusOr<proto::DaemonSockets> sockets =
      owner.empty() ? BindUserSockets() : InheritedSockets();
  if (!sockets.ok()) {
    spdlog::error("{}{}", std::string(sockets.status().message()),
                  absl::IsAlreadyExists(sockets.status()) ? "; is mpid running already?" : "");
    return 1;
  }
  RunDaemon(*sockets, owner.empty()     ? Lifetime::kUntilSignal
                      : owner == "user" ? Lifetime::kWhileUsed
                                        : Lifetime::kOneJob);
}

}  // namespace
}  // namespace mpid::daemon

int main(int argc, char** argv) { return mpid::daemon::Main(argc, argv); }
