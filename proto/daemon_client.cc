#include "proto/daemon_client.h"

#include <chrono>

#include "absl/synchronization/mutex.h"
#include "grpc/grpc.h"
#include "grpcpp/create_channel_posix.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"
#include "proto/v1/daemon.grpc.pb.h"

namespace mpid::proto {
namespace {

using Stub = v1::Daemon::Stub;
using std::chrono::seconds;

template <typename Request, typename Response>
absl::StatusOr<Response> Call(const std::string& address,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request, seconds patience) {
  // gRPC cannot tell who listens on a unix socket, so it gets one that is already checked.
  absl::StatusOr<os::UniqueFd> socket = ConnectToDaemon(address);
  if (!socket.ok()) return socket.status();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  Stub stub(grpc::CreateCustomInsecureChannelFromFd("mpid", socket->release(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + patience);
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (status.ok()) return response;
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

}  // namespace

absl::StatusOr<v1::ListJobsResponse> ListJobs(const std::string& address) {
  return Call(address, &Stub::ListJobs, v1::ListJobsRequest(), seconds(20));
}

absl::StatusOr<v1::NodeStatus> InspectNode(const std::string& address, uint32_t job_id) {
  v1::InspectNodeRequest request;
  request.set_job_id(job_id);
  return Call(address, &Stub::InspectNode, request, seconds(5));
}

absl::Status StartWorker(const std::string& address, const v1::Assignment& assignment) {
  return Call(address, &Stub::StartWorker, assignment, seconds(60)).status();
}

void PrepareGrpc() {
  // Debian builds Abseil with this on, which makes every lock slow.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC would otherwise stop and start its threads around every call.
  grpc_init();
}

}  // namespace mpid::proto
