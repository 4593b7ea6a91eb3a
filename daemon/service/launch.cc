#include "daemon/service/launch.h"

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "daemon/service/in_parallel.h"
#include "daemon/service/peers.h"
#include "daemon/service/starter.h"
#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

constexpr timeval kPatience{.tv_sec = 30};

absl::Status StartOn(uint32_t index, v1::Assignment assignment, const Config& config) {
  assignment.set_node(index);
  if (absl::Status valid = proto::Validate(assignment); !valid.ok()) return valid;
  const v1::JobSpec& spec = assignment.spec();
  const absl::StatusOr<proto::Endpoint> peer = PeerOf(spec, static_cast<int>(index), config);
  absl::Status started = peer.ok() ? proto::Call(*peer, assignment) : peer.status();
  if (started.ok()) return started;
  return {started.code(), proto::Printable(absl::StrCat("cannot start the job on ",
                                                        spec.nodes(static_cast<int>(index)).name(),
                                                        ": ", started.message()))};
}

// Starts `command` with a socket as its standard input, and returns the other end.
absl::StatusOr<shm::UniqueFd> SpawnLinked(os::Command command, int output) {
  std::optional<os::FdPair> sockets = os::SocketPair();
  if (!sockets) return absl::ErrnoToStatus(errno, "cannot make a socket");
  command.descriptors = {sockets->second.get(), output, output};
  if (os::Spawn(command) < 0) {
    return absl::ErrnoToStatus(errno, "cannot start " + command.arguments[0]);
  }
  return std::move(sockets->first);
}

absl::StatusOr<shm::UniqueFd> SpawnWorker(const v1::JobContext& context) {
  const auto& environment = context.environment();
  return SpawnLinked(
      {.arguments = {os::InstalledPath(os::kWorkerPath)},
       .environment = std::vector<std::string>(environment.begin(), environment.end())},
      STDERR_FILENO);
}

absl::StatusOr<shm::UniqueFd> ReachStarter() {
  if (shm::UniqueFd socket = os::Connect(kStarterSocket)) return socket;
  if (errno != ENOENT && errno != ECONNREFUSED) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot connect to ", kStarterSocket));
  }
  // A user's process gets neither the service's environment nor its log.
  return SpawnLinked({.arguments = {os::InstalledPath(os::kDaemonPath), kStarterFlag},
                      .environment = std::vector<std::string>()},
                     os::kNullDevice);
}

absl::Status Assign(proto::Channel& process, const v1::Assignment& assignment) {
  process.Send(assignment);  // One that has failed may still have said why.
  v1::StartResult result;
  if (!ReceiveAtMost(kMaxLocalRequestBytes, process.socket(), result)) {
    return absl::InternalError(errno == EAGAIN ? "the job's worker does not answer"
                                               : "the job's worker ended as it started");
  }
  return result.error().empty() ? absl::OkStatus() : absl::AbortedError(result.error());
}

}  // namespace

absl::Status StartOnOtherNodes(const v1::StartWorkers& request, const Config& config) {
  // A job that survives the loss of nodes starts all of them from the first.
  if (request.nodes_size() >= request.assignment().spec().nodes_size()) {
    return absl::InvalidArgumentError("a worker has asked for more others than its job has nodes");
  }
  if (const v1::JobSpec& spec = request.assignment().spec(); !spec.virtual_nodes()) {
    if (absl::Status allowed = CheckEncryption(spec, config); !allowed.ok()) return allowed;
  }
  std::vector<absl::Status> results(request.nodes_size());
  InParallel(request.nodes_size(), [&](int index) {
    results[index] = StartOn(request.nodes(index), request.assignment(), config);
  });
  absl::Status first_error;
  for (const absl::Status& result : results) first_error.Update(result);
  return first_error;
}

absl::Status StartOnThisNode(v1::Assignment assignment, const Config& config) {
  if (absl::Status valid = proto::Validate(assignment); !valid.ok()) return valid;
  if (assignment.node() == 0 || assignment.has_input_descriptor()) {
    return absl::InvalidArgumentError("a job's first node is started by its launcher");
  }
  if (config.service) {
    absl::Status allowed = CheckAccount(assignment.spec().uid(), config);
    allowed.Update(CheckEncryption(assignment.spec(), config));
    allowed.Update(proto::CheckNotDrained());
    if (!allowed.ok()) return allowed;
    assignment.mutable_spec()
        ->mutable_nodes(static_cast<int>(assignment.node()))
        ->set_daemon_address(proto::kServiceAddress);
  }
  absl::StatusOr<shm::UniqueFd> socket =
      config.service ? ReachStarter() : SpawnWorker(assignment.context());
  if (!socket.ok()) return socket.status();
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(socket->get(), SOL_SOCKET, option, &kPatience, sizeof kPatience);
  }
  proto::Channel process(*std::move(socket));
  if (config.service) {
    if (absl::Status became = Assign(process, assignment); !became.ok()) return became;
  }
  return Assign(process, assignment);
}

}  // namespace mpid::daemon
