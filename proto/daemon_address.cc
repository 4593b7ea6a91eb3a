#include "proto/daemon_address.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "os/process.h"
#include "proto/job_spec.h"

namespace mpid::proto {
namespace {

// FNV-1a: unlike the libraries' hashes, it is promised to be the same in every process.
uint64_t StableHash(const std::string& text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

struct stat StatusOf(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return status;
}

absl::StatusOr<pid_t> Start(const std::string& address, const char* owner, int input, int errors) {
  const absl::StatusOr<DaemonSockets> sockets = BindDaemonSockets(address);
  if (!sockets.ok()) return sockets.status();
  const std::string program = os::InstalledPath(os::kDaemonPath);
  const pid_t pid = os::Spawn({
      .arguments = {program, "--started-for", owner},
      .descriptors = {input, os::kNullDevice, errors, sockets->api.get(), sockets->workers.get()},
  });
  if (pid < 0) return absl::ErrnoToStatus(errno, "cannot start " + program);
  return pid;
}

}  // namespace

std::string UserDaemonAddress(const v1::Settings& settings) {
  const struct stat build = StatusOf(os::InstalledPath(os::kDaemonPath));
  std::string key = absl::StrCat(build.st_ino, " ", build.st_size, " ", build.st_mtim.tv_sec, " ",
                                 build.st_mtim.tv_nsec, " ", settings.instance());
  // The network namespace needs no mention: it holds the socket's name.
  for (const char* name : {"mnt", "pid", "user", "uts"}) {
    absl::StrAppend(&key, " ", StatusOf(absl::StrCat("/proc/self/ns/", name)).st_ino);
  }
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    absl::StrAppend(&key, " ", absl::NullSafeStringView(getenv(variable)));
  }
  return absl::StrFormat("mpid/%d/%016x", geteuid(), StableHash(key));
}

bool ServiceIsRunning(const v1::Settings& settings) {
  if (!settings.instance().empty()) return false;
  // A full backlog also shows that it listens.
  return os::Connect(WorkerSocketOf(kServiceAddress), SOCK_STREAM | SOCK_NONBLOCK) ||
         errno == EAGAIN;
}

std::string LocalDaemonAddress(const v1::Settings& settings) {
  return ServiceIsRunning(settings) ? kServiceAddress : UserDaemonAddress(settings);
}

std::optional<std::string> DrainReason() {
  std::ifstream file(kDrainFile);
  if (!file) return std::nullopt;
  return std::string(std::istreambuf_iterator<char>(file), {});
}

absl::Status CheckNotDrained() {
  const std::optional<std::string> reason = DrainReason();
  if (!reason) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the node is drained, and takes no new jobs",
                                                    reason->empty() ? "" : ": ",
                                                    Printable(*reason)));
}

std::string WorkerSocketOf(const std::string& address) {
  return address == kServiceAddress ? absl::StrCat(kServiceFolder, "/workers.sock")
                                    : address + "/workers";
}

absl::StatusOr<DaemonSockets> BindDaemonSockets(const std::string& address) {
  DaemonSockets sockets;
  sockets.api = os::Listen(address);
  if (sockets.api) sockets.workers = os::Listen(WorkerSocketOf(address));
  if (sockets.workers) return sockets;
  if (errno == EADDRINUSE) return absl::AlreadyExistsError("the socket @" + address + " is taken");
  return absl::ErrnoToStatus(errno, "cannot listen on @" + address);
}

absl::StatusOr<pid_t> StartUserDaemon(const std::string& address) {
  return Start(address, "user", os::kNullDevice, os::kNullDevice);
}

absl::StatusOr<pid_t> StartJobDaemon(const std::string& address, int lifeline) {
  return Start(address, "job", lifeline, STDERR_FILENO);
}

absl::StatusOr<os::UniqueFd> ConnectToDaemon(const std::string& socket_name, uid_t owner) {
  const std::string shown = socket_name.starts_with('/') ? socket_name : "@" + socket_name;
  os::UniqueFd socket = os::Connect(socket_name, SOCK_STREAM | SOCK_NONBLOCK);
  if (!socket) {
    if (errno == ECONNREFUSED || errno == ENOENT) {
      return absl::NotFoundError("no mpid listens on " + shown);
    }
    return absl::ErrnoToStatus(errno, "cannot connect to " + shown);
  }
  if (const uid_t holder = os::PeerOf(socket.get()).uid; holder != owner) {
    return absl::PermissionDeniedError(absl::StrFormat(
        "mpid's socket %s is held by user %d; set MPID_INSTANCE to any text to use another", shown,
        holder));
  }
  return socket;
}

uid_t OwnerOf(const std::string& address) { return address == kServiceAddress ? 0 : geteuid(); }

}  // namespace mpid::proto
