// mpid-worker: runs one node's share of one job, as the job's user.
//
// Its standard input is a socket to whoever started it. mpiexec and mpid send an Assignment there.
// A singleton sends nothing but its request to attach, and the worker makes up the job itself.
#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <fstream>

#include "daemon/worker/supervisor.h"
#include "os/process.h"
#include "proto/attach.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

[[noreturn]] void Supervise(v1::Assignment job, shm::UniqueFd socket, bool singleton) {
  Supervisor supervisor(std::move(job), std::move(socket), singleton);
  supervisor.Run();
  _exit(0);
}

absl::StatusOr<v1::Assignment> SingletonJob(pid_t rank) {
  absl::StatusOr<v1::Assignment> job = proto::NewJob();
  if (!job.ok()) return job;
  v1::JobSpec& spec = *job->mutable_spec();
  spec.set_launcher_pid(rank);
  spec.set_binding(v1::BINDING_NONE);
  v1::Program& program = *spec.add_programs();
  program.set_ranks(1);
  std::ifstream command_line("/proc/" + std::to_string(rank) + "/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) program.add_arguments(word);
  v1::Node& node = *spec.add_nodes();
  node.set_name(os::HostName());
  node.set_daemon_address(proto::UserDaemonAddress(spec.settings()));
  node.set_ranks(1);
  return job;
}

int ServeSingleton(shm::UniqueFd socket) {
  // The rank's own wait calls must never see the worker, so it becomes a grandchild.
  const pid_t forked = fork();
  if (forked > 0) return 0;
  absl::StatusOr<v1::Assignment> job = forked < 0
                                           ? absl::ErrnoToStatus(errno, "cannot start a worker")
                                           : SingletonJob(os::PeerOf(socket.get()).pid);
  if (job.ok()) Supervise(*std::move(job), std::move(socket), /*singleton=*/true);
  // Read first: closing a socket that holds a packet would reset it, and lose the answer.
  proto::RankPacket request;
  recv(socket.get(), &request, sizeof request, 0);
  RefuseAttach(socket.get(), std::string(job.status().message()));
  return 1;
}

int ServeAssignment(shm::UniqueFd socket) {
  proto::Channel starter(std::move(socket));
  v1::Assignment job;
  if (!starter.Receive(job)) {
    // Otherwise the starter has died, and there is nobody to tell.
    if (errno == ENOTSOCK) fputs("mpid-worker: only mpiexec and mpid start this program\n", stderr);
    return 1;
  }
  if (const absl::Status valid = proto::Validate(job); !valid.ok()) {
    fprintf(stderr, "mpid-worker: %s\n", std::string(valid.message()).c_str());
    return 1;
  }
  if (job.node() == 0) Supervise(std::move(job), starter.TakeSocket(), /*singleton=*/false);

  absl::StatusOr<shm::UniqueFd> parent = ConnectToParent(job);
  v1::StartResult result;
  result.set_error(std::string(parent.status().message()));
  starter.Send(result);
  starter.TakeSocket();
  if (!parent.ok()) return 1;
  Supervise(std::move(job), *std::move(parent), /*singleton=*/false);
}

}  // namespace
}  // namespace mpid::daemon

int main(int argc, char** argv) {
  // If it were ignored, the ranks' exit statuses would be lost.
  signal(SIGCHLD, SIG_DFL);
  mpid::shm::UniqueFd socket(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  close(STDIN_FILENO);
  open("/dev/null", O_RDONLY);
  try {
    if (argc == 2 && strcmp(argv[1], mpid::proto::kSingletonFlag) == 0) {
      return mpid::daemon::ServeSingleton(std::move(socket));
    }
    return mpid::daemon::ServeAssignment(std::move(socket));
  } catch (const std::exception& error) {
    fprintf(stderr, "mpid-worker: %s\n", error.what());
    return 1;
  }
}
