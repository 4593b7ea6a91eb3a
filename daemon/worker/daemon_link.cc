#include "daemon/worker/daemon_link.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"

namespace mpid::daemon {
namespace {

// The pause doubles from 1 ms, to get past an mpid that is just starting or exiting. After this
// many failures, in about a second, the user is told.
constexpr int kQuietFailures = 10;
constexpr int kMostDoublings = 14;
// Only the workers' calls tell a service that has returned about their jobs.
constexpr int kMostDoublingsForService = 10;

const v1::Node& NodeOf(const v1::Assignment& job) {
  return job.spec().nodes(static_cast<int>(job.node()));
}

std::string AddressFor(const v1::Assignment& job) {
  const std::string& given = NodeOf(job).daemon_address();
  return given.empty() ? proto::LocalDaemonAddress(job.spec().settings()) : given;
}

}  // namespace

DaemonLink::DaemonLink(os::EventLoop& loop, const v1::Assignment& job, Events events)
    : loop_(loop), job_(job), address_(AddressFor(job)), events_(std::move(events)), link_(loop) {}

absl::Status DaemonLink::CheckAdmitted() const {
  const bool loads_node = address_ == proto::kServiceAddress && !NodeOf(job_).ranks().empty();
  return loads_node ? proto::CheckNotDrained() : absl::OkStatus();
}

void DaemonLink::Open(v1::StartWorkers request) {
  if (!request.nodes().empty()) unheard_request_ = std::move(request);
  Connect();
}

void DaemonLink::Answer(const v1::NodeStatus& status) {
  v1::WorkerMessage answer;
  *answer.mutable_status() = status;
  link_.Send(answer);
}

void DaemonLink::Close() {
  retry_timer_.reset();
  link_.Close();
}

absl::StatusOr<shm::UniqueFd> DaemonLink::Reach() {
  const auto connect = [this] {
    return proto::ConnectToDaemon(proto::WorkerSocketOf(address_), proto::OwnerOf(address_));
  };
  absl::StatusOr<shm::UniqueFd> socket = connect();
  if (!absl::IsNotFound(socket.status()) || address_ == proto::kServiceAddress) return socket;
  const absl::StatusOr<pid_t> started = proto::StartUserDaemon(address_);
  if (started.ok()) started_daemon_ = *started;
  socket = connect();
  if (!socket.ok() && !started.ok()) return started.status();
  return socket;
}

void DaemonLink::Connect() {
  absl::StatusOr<shm::UniqueFd> socket = Reach();
  if (!socket.ok()) return Retry(socket.status());
  link_.Open<v1::DaemonMessage>(
      {*std::move(socket)}, std::bind_front(&DaemonLink::OnMessage, this), [this] {
        Retry(refusal_.empty() ? absl::UnavailableError("mpid has gone away")
                               : absl::PermissionDeniedError(std::exchange(refusal_, "")));
      });
  v1::WorkerMessage message;
  v1::Registration& registration = *message.mutable_registration();
  registration.set_protocol_version(proto::kProtocolVersion);
  *registration.mutable_spec() = job_.spec();
  registration.set_node(job_.node());
  link_.Send(message);
  if (!unheard_request_) return;
  // It is sent again if no welcome comes: mpid welcomes a worker before it acts for it.
  *message.mutable_start_workers() = *unheard_request_;
  link_.Send(message);
}

void DaemonLink::OnMessage(const v1::DaemonMessage& message) {
  if (message.has_welcome()) {
    failures_ = 0;
    awaiting_start_ = unheard_request_.has_value();
    unheard_request_.reset();
  } else if (message.has_inspect()) {
    events_.on_inspect();
  } else if (message.has_workers_started()) {
    awaiting_start_ = false;
    const std::string& error = message.workers_started().error();
    if (!error.empty()) events_.on_failure(error);
  } else if (message.has_kill()) {
    events_.on_failure(message.kill());
  } else if (message.has_refusal()) {
    refusal_ = "mpid refused it: " + message.refusal();
  }
  events_.on_message(message);
}

void DaemonLink::Retry(const absl::Status& cause) {
  const bool lasting = ++failures_ == kQuietFailures;
  const bool service_is_stopped = address_ == proto::kServiceAddress && absl::IsNotFound(cause);
  if (std::exchange(awaiting_start_, false) || (lasting && unheard_request_)) {
    events_.on_failure(absl::StrCat("cannot start the other nodes: ", cause.message()));
  } else if (lasting && !service_is_stopped) {
    events_.on_warning(absl::StrCat("mpictl cannot see this job: ", cause.message()));
  }
  const int most = service_is_stopped ? kMostDoublingsForService : kMostDoublings;
  const std::chrono::milliseconds pause(1 << std::min(failures_ - 1, most));
  retry_timer_ = loop_.After(pause, [this] { Connect(); });
}

}  // namespace mpid::daemon
