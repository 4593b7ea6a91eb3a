// mpid-worker: runs one node's share of one job, as the job's user.
//
// Its standard input leads to whoever started it. mpiexec and mpid send an Assignment there, and
// ssh and srun pass one on. A rank that had no launcher sends nothing but its request to attach,
// and the worker makes up the job itself.
#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <system_error>

#include "daemon/worker/running_ranks.h"
#include "daemon/worker/supervisor.h"
#include "os/tcp_patience.h"
#include "os/unix_socket.h"
#include "proto/attach.h"
#include "proto/channel.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

[[noreturn]] void Supervise(v1::Assignment job, Supervisor::Sockets sockets) {
  // All nodes must be equally patient, so the first decides, unless each has made up the job
  // itself.
  if (job.spec().nodes_size() > 1 && !job.spec().virtual_nodes() &&
      (job.node() == 0 || job.spec().launch() == v1::LAUNCH_PMI)) {
    job.mutable_spec()->mutable_settings()->set_slow_retransmits(!os::CanBoundRetransmitPause());
  }
  Supervisor supervisor(std::move(job), std::move(sockets));
  supervisor.Run();
  _exit(0);
}

int Complain(const absl::Status& status) {
  fprintf(stderr, "mpid-worker: %s\n", std::string(status.message()).c_str());
  return 1;
}

int ServeRunningRank(shm::UniqueFd rank, shm::UniqueFd pmi_socket) {
  std::optional<FoundJob> found;
  try {
    // The rank's own wait calls must never see the worker, so a child becomes a grandchild.
    const pid_t forked = getppid() == os::PeerOf(rank.get()).pid ? fork() : 0;
    if (forked > 0) return 0;
    if (forked < 0)
      throw std::system_error(errno, std::generic_category(), "cannot start a worker");
    found = pmi_socket ? JoinByPmi(rank, std::move(pmi_socket)) : SingletonJob(rank);
  } catch (const std::exception& error) {
    // Read first: closing a socket that holds a packet would reset it, and lose the answer.
    proto::RankPacket request;
    recv(rank.get(), &request, sizeof request, 0);
    RefuseAttach(rank.get(), error.what());
    return 1;
  }
  if (found) Supervise(std::move(found->job), std::move(found->sockets));
  return 0;
}

int ServeRemoteAssignment(shm::UniqueFd input) {
  absl::StatusOr<v1::Assignment> job = ReadRemoteAssignment(input.get());
  if (!job.ok()) return Complain(job.status());
  absl::StatusOr<Connection> parent = ConnectToParent(*job);
  if (!parent.ok()) return Complain(parent.status());
  Supervise(*std::move(job), {.parent = *std::move(parent)});
}

int ServeAssignment(shm::UniqueFd socket) {
  proto::Channel starter(std::move(socket));
  v1::Assignment job;
  if (!starter.Receive(job)) {
    // Otherwise the starter has died, and there is nobody to tell.
    if (errno == ENOTSOCK) fputs("mpid-worker: only mpiexec and mpid start this program\n", stderr);
    return 1;
  }
  if (const absl::Status valid = proto::Validate(job); !valid.ok()) return Complain(valid);
  if (job.node() == 0) Supervise(std::move(job), {.parent = {starter.TakeSocket()}});

  absl::StatusOr<Connection> parent = ConnectToParent(job);
  v1::StartResult result;
  result.set_error(std::string(parent.status().message()));
  starter.Send(result);
  starter.TakeSocket();
  if (!parent.ok()) return 1;
  Supervise(std::move(job), {.parent = *std::move(parent)});
}

int Main(std::string_view flag) {
  // If it were ignored, the ranks' exit statuses would be lost.
  signal(SIGCHLD, SIG_DFL);
  shm::UniqueFd input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  close(STDIN_FILENO);
  open("/dev/null", O_RDONLY);
  if (flag == proto::kSingletonFlag) return ServeRunningRank(std::move(input), {});
  if (flag == proto::kPmiFlag) {
    return ServeRunningRank(std::move(input), shm::UniqueFd(proto::kPmiDescriptor));
  }
  if (flag == kRemoteFlag) return ServeRemoteAssignment(std::move(input));
  return ServeAssignment(std::move(input));
}

}  // namespace
}  // namespace mpid::daemon

int main(int argc, char** argv) {
  try {
    return mpid::daemon::Main(argc == 2 ? argv[1] : "");
  } catch (const std::exception& error) {
    fprintf(stderr, "mpid-worker: %s\n", error.what());
    return 1;
  }
}
