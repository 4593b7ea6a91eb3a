#include "launcher/mpiexec/job_start.h"

#include <cerrno>

#include "os/process.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

absl::StatusOr<shm::UniqueFd> StartVirtualNodes(const v1::JobSpec& spec) {
  std::optional<os::FdPair> lifeline = os::Pipe();
  if (!lifeline) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  for (int node = 1; node < spec.nodes_size(); ++node) {
    const absl::StatusOr<pid_t> started =
        proto::StartJobDaemon(spec.nodes(node).daemon_address(), lifeline->first.get());
    if (!started.ok()) return started.status();
  }
  return std::move(lifeline->second);
}

}  // namespace

std::optional<uint32_t> NodeOfInput(const v1::Assignment& job) {
  for (int node = 0; job.context().has_input_rank() && node < job.spec().nodes_size(); ++node) {
    if (proto::LocalRank(job.spec().nodes(node), job.context().input_rank())) return node;
  }
  return std::nullopt;
}

absl::StatusOr<StartedJob> StartJob(v1::Assignment job) {
  StartedJob started;
  if (job.spec().virtual_nodes()) {
    absl::StatusOr<shm::UniqueFd> lifeline = StartVirtualNodes(job.spec());
    if (!lifeline.ok()) return lifeline.status();
    started.daemons_lifeline = *std::move(lifeline);
  }
  std::optional<os::FdPair> sockets = os::SocketPair();
  if (!sockets) return absl::ErrnoToStatus(errno, "cannot make a socket");
  // A rank here gets the very same open file, so nothing is copied, and what it leaves stays
  // unread.
  shm::UniqueFd input;
  if (NodeOfInput(job) == 0U) {
    input.reset(dup(STDIN_FILENO));
    if (!input) return absl::ErrnoToStatus(errno, "cannot open a descriptor");
    job.set_input_descriptor(input.get());
  }
  const std::string program = os::InstalledPath(os::kWorkerPath);
  started.worker = os::Spawn({
      .arguments = {program},
      .descriptors = {sockets->second.get(), STDERR_FILENO, STDERR_FILENO},
      .inherit_other_descriptors = true,
  });
  if (started.worker < 0) return absl::ErrnoToStatus(errno, "cannot start " + program);
  sockets->second.reset();
  proto::Channel link(std::move(sockets->first));
  link.Send(job);  // If that fails, the caller finds the link closed and says how the worker ended.
  started.link = link.TakeSocket();
  return started;
}

}  // namespace mpid::launcher
