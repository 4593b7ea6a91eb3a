// The calls that list, drain, resume and shut down nodes.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "daemon/service/calls.h"
#include "daemon/service/in_parallel.h"
#include "daemon/service/peers.h"
#include "os/process.h"
#include "proto/daemon_address.h"
#include "proto/job_spec.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

constexpr size_t kMaxReasonBytes = 1024;

v1::NodeList ThisNode(const Node& node) {
  v1::NodeList list;
  v1::DaemonStatus& status = *list.add_nodes();
  status.set_host(os::HostName());
  status.set_pid(getpid());
  for (const std::shared_ptr<Worker>& worker : node.jobs.WorkersFor({.administrator = true})) {
    const v1::Registration* job = worker->AwaitRegistration();
    if (job == nullptr) continue;
    status.set_jobs(status.jobs() + 1);
    status.set_ranks(status.ranks() +
                     job->spec().nodes(static_cast<int>(job->node())).ranks_size());
  }
  if (node.config.service) {
    if (const std::optional<std::string> reason = proto::DrainReason()) {
      status.set_drain_reason(*reason);
    }
  }
  return list;
}

template <typename Request>
v1::NodeList AskEach(const std::vector<std::string>& hosts, const Node& node, const Caller& caller,
                     const Request& request) {
  v1::NodeList list;
  for (size_t count = 0; count < hosts.size(); ++count) list.add_nodes();
  InParallel(list.nodes_size(), [&](int index) {
    const absl::StatusOr<v1::NodeList> answer =
        Forward(PeerOn(hosts[index], node.config), request, caller);
    v1::DaemonStatus& status = *list.mutable_nodes(index);
    if (answer.ok() && answer->nodes_size() == 1) status = answer->nodes(0);
    status.set_host(hosts[index]);
    status.set_error(std::string(answer.status().message()));
  });
  return list;
}

absl::Status Drain(const std::string& reason) {
  // Workers read the file, so it appears whole.
  std::string draft = absl::StrCat(proto::kDrainFile, ".XXXXXX");
  const shm::UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
  if (file && fchmod(file.get(), 0644) == 0 &&
      write(file.get(), reason.data(), reason.size()) == static_cast<ssize_t>(reason.size()) &&
      rename(draft.c_str(), proto::kDrainFile) == 0) {
    return absl::OkStatus();
  }
  absl::Status error = absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", proto::kDrainFile));
  if (file) unlink(draft.c_str());
  return error;
}

absl::Status Obey(const Node& node, const v1::ControlNodesRequest& request,
                  const std::string& user) {
  if (request.action() == v1::NODE_ACTION_SHUT_DOWN) {
    spdlog::info("{} shuts mpid down", user);
    node.shut_down();
    return absl::OkStatus();
  }
  if (!node.config.service) {
    return absl::FailedPreconditionError("only a node that runs the service can be drained");
  }
  if (request.action() == v1::NODE_ACTION_DRAIN) {
    spdlog::info("{} drains this node: {}", user, proto::Printable(request.reason()));
    return Drain(request.reason());
  }
  if (request.action() != v1::NODE_ACTION_RESUME) {
    return absl::InvalidArgumentError("this mpid knows no such action");
  }
  spdlog::info("{} resumes this node", user);
  if (unlink(proto::kDrainFile) == 0 || errno == ENOENT) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot remove ", proto::kDrainFile));
}

}  // namespace

absl::StatusOr<v1::NodeList> Answer(const Node& node, const Caller& caller,
                                    const v1::ListNodesRequest& request) {
  if (request.has_forwarded() || node.config.nodes.empty()) return ThisNode(node);
  return AskEach(node.config.nodes, node, caller, request);
}

absl::StatusOr<v1::NodeList> Answer(const Node& node, const Caller& caller,
                                    const v1::ControlNodesRequest& request) {
  const std::string user = UserName(caller.uid);
  if (!caller.administrator) {
    spdlog::warn("refused to let {} control a node", user);
    return absl::PermissionDeniedError(
        "only root and the administrators' group may drain, resume or shut down a node");
  }
  if (request.reason().size() > kMaxReasonBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a reason has at most ", kMaxReasonBytes, " bytes"));
  }
  std::vector<std::string> hosts(request.hosts().begin(), request.hosts().end());
  if (request.all()) hosts = node.config.nodes;
  // A node with no certificates can still be named to itself.
  const bool only_this = hosts.empty() || hosts == std::vector{os::HostName()};
  if (!request.has_forwarded() && !only_this) return AskEach(hosts, node, caller, request);
  if (absl::Status obeyed = Obey(node, request, user); !obeyed.ok()) return obeyed;
  return ThisNode(node);
}

}  // namespace mpid::daemon
