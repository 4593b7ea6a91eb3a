#include "launcher/job_start.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "os/process.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

// So that programs that were built for another MPI of the same ABI load this one.
void PutOwnLibraryFirst(v1::JobContext& context) {
  constexpr char kVariable[] = "LD_LIBRARY_PATH";
  std::string entry = absl::StrCat(kVariable, "=");
  auto& entries = *context.mutable_environment();
  entries.erase(std::remove_if(entries.begin(), entries.end(),
                               [&](const std::string& other) { return other.starts_with(entry); }),
                entries.end());
  entry += os::InstalledPath("lib");
  if (const char* rest = getenv(kVariable); rest != nullptr && *rest != '\0') {
    absl::StrAppend(&entry, ":", rest);
  }
  context.add_environment(entry);
}

// Even blocks of ranks, the larger ones first. The first node keeps the user's own mpid.
void AddNodes(uint32_t wanted, v1::JobSpec& spec) {
  const uint32_t size = proto::JobSize(spec);
  const uint32_t count = std::min(wanted, size);
  const std::string host = os::HostName();
  spec.set_virtual_nodes(count > 1);
  for (uint32_t index = 0, placed = 0; index < count; ++index) {
    v1::Node& node = *spec.add_nodes();
    node.set_name(count > 1 ? absl::StrCat(host, "-v", index) : host);
    node.set_daemon_address(index == 0 ? proto::UserDaemonAddress(spec.settings())
                                       : "mpid/node/" + proto::NewSecret());
    node.set_first_rank(placed);
    node.set_ranks(size / count + (index < size % count ? 1 : 0));
    placed += node.ranks();
  }
}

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

absl::StatusOr<v1::Assignment> PlanJob(const Options& options) {
  absl::StatusOr<v1::Assignment> job = proto::NewJob();
  if (!job.ok()) return job;
  v1::JobSpec& spec = *job->mutable_spec();
  for (const v1::Program& program : options.programs) *spec.add_programs() = program;
  spec.set_binding(options.binding);
  AddNodes(options.virtual_nodes.value_or(spec.settings().virtual_nodes()), spec);
  PutOwnLibraryFirst(*job->mutable_context());
  // A person may be waiting for a prompt; and one rank has no other whose lines it could break.
  job->mutable_context()->set_show_partial_lines(isatty(STDOUT_FILENO) ||
                                                 proto::JobSize(spec) == 1);
  return job;
}

absl::StatusOr<StartedJob> StartJob(v1::Assignment job) {
  StartedJob started;
  if (job.spec().virtual_nodes()) {
    absl::StatusOr<shm::UniqueFd> lifeline = StartVirtualNodes(job.spec());
    if (!lifeline.ok()) return lifeline.status();
    started.daemons_lifeline = *std::move(lifeline);
  }
  std::optional<os::FdPair> sockets = os::SocketPair();
  // Rank 0 gets the very same open file, so nothing is copied, and what it leaves stays unread.
  const shm::UniqueFd input(dup(STDIN_FILENO));
  if (!sockets || !input) return absl::ErrnoToStatus(errno, "cannot open a descriptor");
  job.set_input_descriptor(input.get());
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
