// mpid: the node daemon. It keeps the table of jobs, answers mpictl, and starts workers for other
// nodes' daemons. It touches no message and none of a job's memory.
#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "CLI/CLI.hpp"
#include "daemon/service/certificate_check.h"
#include "daemon/service/daemon.h"
#include "daemon/service/service_setup.h"
#include "daemon/service/starter.h"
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

int Fail(const absl::Status& error) {
  fprintf(stderr, "mpid: %s\n", std::string(error.message()).c_str());
  return 1;
}

int RunService(const std::string& path, bool only_check) {
  const absl::StatusOr<Config> config = ReadConfig(path);
  if (!config.ok()) {
    fprintf(stderr, "%s\n", std::string(config.status().message()).c_str());
    return 2;
  }
  if (only_check) {
    for (const std::string& warning :
         config->credentials ? ExpiryWarnings(*config->credentials) : std::vector<std::string>()) {
      fprintf(stderr, "%s: warning: %s\n", path.c_str(), warning.c_str());
    }
    return 0;
  }
  if (geteuid() != 0) {
    return Fail(absl::PermissionDeniedError(
        "only root can run the service; a user's jobs start an mpid by themselves"));
  }
  umask(077);
  if (const absl::Status opened = OpenLog(*config); !opened.ok()) return Fail(opened);
  const absl::StatusOr<ServiceSockets> service = OpenServiceSockets();
  if (!service.ok()) return Fail(service.status());
  RunDaemon(service->sockets, *config,
            service->activated ? Lifetime::kActivated : Lifetime::kUntilStopped);
}

int Main(int argc, char** argv) {
  CLI::App app(
      "The node daemon of mpid. A job starts one by itself when none runs; one that is started by "
      "hand serves this user's jobs until it gets a signal, or with --config those of all users.",
      "mpid");
  std::string owner;
  app.add_option("--started-for", owner)->check(CLI::IsMember({"user", "job"}))->group("");
  std::string config_file;
  CLI::Option* service =
      app.add_option("--config", config_file, "Run as this node's service, as root")
          ->type_name("FILE");
  bool only_check = false;
  app.add_flag("--check", only_check, "Only name the mistakes in the file and the certificates")
      ->needs(service);
  const CLI::Option* starter = app.add_flag(kStarterFlag)->group("");
  CLI11_PARSE(app, argc, argv);
  if (*starter) return RunStarter();

  spdlog::set_default_logger(spdlog::stderr_logger_mt("mpid"));
  if (*service) return RunService(config_file, only_check);
  // A job's own daemons share its standard error.
  if (!owner.empty()) spdlog::set_level(spdlog::level::err);
  const absl::StatusOr<proto::DaemonSockets> sockets =
      owner.empty() ? BindUserSockets() : InheritedSockets();
  if (!sockets.ok()) {
    spdlog::error("{}{}", std::string(sockets.status().message()),
                  absl::IsAlreadyExists(sockets.status()) ? "; is mpid running already?" : "");
    return 1;
  }
  RunDaemon(*sockets, Config(),
            owner.empty()     ? Lifetime::kUntilStopped
            : owner == "user" ? Lifetime::kWhileUsed
                              : Lifetime::kOneJob);
}

}  // namespace
}  // namespace mpid::daemon

int main(int argc, char** argv) { return mpid::daemon::Main(argc, argv); }
