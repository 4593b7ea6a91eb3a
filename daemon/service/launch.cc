#include "daemon/service/launch.h"

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "daemon/service/in_parallel.h"
#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/channel.h"
#include "proto/daemon_client.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

absl::Status StartOn(uint32_t index, v1::Assignment assignment) {
  assignment.set_node(index);
  if (absl::Status valid = proto::Validate(assignment); !valid.ok()) return valid;
  const v1::Node& node = assignment.spec().nodes(static_cast<int>(index));
  absl::Status started = proto::StartWorker(node.daemon_address(), assignment);
  if (started.ok()) return started;
  return {started.code(), absl::StrCat("cannot start the job on ", proto::Printable(node.name()),
                                       ": ", started.message())};
}

}  // namespace

absl::Status StartOnOtherNodes(const v1::StartWorkers& request) {
  std::vector<absl::Status> results(request.nodes_size());
  InParallel(request.nodes_size(), [&](int index) {
    results[index] = StartOn(request.nodes(index), request.assignment());
  });
  absl::Status first_error;
  for (const absl::Status& result : results) first_error.Update(result);
  return first_error;
}

absl::Status StartOnThisNode(const v1::Assignment& assignment) {
  if (absl::Status valid = proto::Validate(assignment); !valid.ok()) return valid;
  if (assignment.node() == 0 || assignment.has_input_descriptor()) {
    return absl::InvalidArgumentError("a job's first node is started by its launcher");
  }
  std::optional<os::FdPair> sockets = os::SocketPair();
  if (!sockets) return absl::ErrnoToStatus(errno, "cannot make a socket");
  const std::string program = os::InstalledPath(os::kWorkerPath);
  const auto& environment = assignment.context().environment();
  const pid_t pid = os::Spawn({
      .arguments = {program},
      .environment = std::vector<std::string>(environment.begin(), environment.end()),
      .descriptors = {sockets->second.get(), STDERR_FILENO, STDERR_FILENO},
  });
  if (pid < 0) return absl::ErrnoToStatus(errno, "cannot start " + program);
  sockets->second.reset();

  proto::Channel worker(std::move(sockets->first));
  v1::StartResult result;
  if (!worker.Send(assignment) || !worker.Receive(result)) {
    return absl::InternalError(program + " ended as it started");
  }
  return result.error().empty() ? absl::OkStatus() : absl::UnavailableError(result.error());
}

}  // namespace mpid::daemon
