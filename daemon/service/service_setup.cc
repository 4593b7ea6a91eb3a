#include "daemon/service/service_setup.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "spdlog/sinks/rotating_file_sink.h"
#include "spdlog/sinks/systemd_sink.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

constexpr size_t kLogFileBytes = size_t{16} << 20;
constexpr size_t kOldLogFiles = 4;

absl::Status AlreadyRunning() {
  return absl::AlreadyExistsError(
      absl::StrCat(proto::kServiceAddress, " is taken; is mpid running already?"));
}

absl::StatusOr<shm::UniqueFd> LockFolder() {
  if (mkdir(proto::kServiceFolder, 0755) == 0) chmod(proto::kServiceFolder, 0755);
  struct stat folder {};
  if (stat(proto::kServiceFolder, &folder) == 0 &&
      (folder.st_uid != 0 || (folder.st_mode & (S_IWGRP | S_IWOTH)) != 0)) {
    return absl::PermissionDeniedError(
        absl::StrCat(proto::kServiceFolder, " must be root's, and writable by nobody else"));
  }
  // Not the folder itself, which any user could open and lock.
  const std::string path = absl::StrCat(proto::kServiceFolder, "/lock");
  shm::UniqueFd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) return absl::ErrnoToStatus(errno, "cannot open " + path);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return AlreadyRunning();
  return lock;
}

absl::StatusOr<shm::UniqueFd> Bind(const std::string& path) {
  unlink(path.c_str());
  shm::UniqueFd socket = os::Listen(path);
  if (socket && chmod(path.c_str(), 0666) == 0) return socket;
  return absl::ErrnoToStatus(errno, "cannot listen on " + path);
}

absl::StatusOr<shm::UniqueFd> TakePassed(const std::string& path, int count) {
  for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; ++fd) {
    if (sd_is_socket_unix(fd, SOCK_STREAM, /*listening=*/1, path.c_str(), 0) <= 0) continue;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return shm::UniqueFd(fd);
  }
  return absl::InvalidArgumentError("systemd passed sockets, but none for " + path);
}

}  // namespace

absl::Status OpenLog(const Config& config) {
  try {
    if (config.log != "stderr") spdlog::drop("mpid");
    if (config.log == "journal") {
      spdlog::set_default_logger(spdlog::systemd_logger_mt("mpid"));
    } else if (config.log != "stderr") {
      spdlog::set_default_logger(
          spdlog::rotating_logger_mt("mpid", config.log, kLogFileBytes, kOldLogFiles));
    }
  } catch (const spdlog::spdlog_ex& error) {
    return absl::InvalidArgumentError(absl::StrCat("cannot open the log: ", error.what()));
  }
  spdlog::set_level(spdlog::level::from_str(config.log_level));
  spdlog::flush_on(spdlog::level::trace);
  return absl::OkStatus();
}

absl::StatusOr<ServiceSockets> OpenServiceSockets() {
  const int passed = sd_listen_fds(/*unset_environment=*/1);
  absl::StatusOr<shm::UniqueFd> lock = LockFolder();
  if (!lock.ok()) return lock.status();
  // systemd may be listening for an mpid that it has yet to start.
  if (passed <= 0 && proto::ServiceIsRunning(v1::Settings())) return AlreadyRunning();
  ServiceSockets service{.activated = passed > 0, .lock = *std::move(lock)};
  const std::string api = proto::kServiceAddress;
  // The workers' comes last, since it is the sign that the service runs.
  for (const auto& [path, socket] :
       {std::pair(api, &service.sockets.api),
        std::pair(proto::WorkerSocketOf(api), &service.sockets.workers)}) {
    absl::StatusOr<shm::UniqueFd> opened = passed > 0 ? TakePassed(path, passed) : Bind(path);
    if (!opened.ok()) return opened.status();
    *socket = *std::move(opened);
  }
  return service;
}

}  // namespace mpid::daemon
