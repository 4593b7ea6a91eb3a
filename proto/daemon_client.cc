#include "proto/daemon_client.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "grpc/grpc.h"
#include "grpc/grpc_security_constants.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/create_channel_posix.h"
#include "proto/channel.h"
#include "proto/daemon_address.h"
#include "proto/v1/daemon.grpc.pb.h"

namespace mpid::proto {
namespace {

using Stub = v1::Daemon::Stub;
using std::chrono::seconds;

constexpr int kConnectMilliseconds = 4000;

// gRPC asks this for a call's credentials once it knows the server, and before it sends anything.
class ServerCheck final : public grpc::MetadataCredentialsPlugin {
 public:
  explicit ServerCheck(const Credentials& credentials) : credentials_(credentials) {}

  bool IsBlocking() const override { return false; }
  grpc::Status GetMetadata(grpc::string_ref /*service*/, grpc::string_ref /*method*/,
                           const grpc::AuthContext& server,
                           std::multimap<std::string, std::string>* /*metadata*/) override {
    return CheckPeer(credentials_, server);
  }

 private:
  const Credentials& credentials_;
};

absl::StatusOr<std::shared_ptr<grpc::Channel>> Open(const Endpoint& to) {
  grpc::ChannelArguments arguments;
  // A list of everybody's jobs has no bound, but root does not take that much from a user's mpid.
  const bool trusted = to.owner == 0 || to.owner == geteuid();
  arguments.SetMaxReceiveMessageSize(trusted ? -1 : static_cast<int>(kMaxMessageBytes));
  if (to.credentials == nullptr) {
    // gRPC cannot tell who listens on a unix socket, so it gets one that is already checked.
    absl::StatusOr<os::UniqueFd> socket = ConnectToDaemon(to.address, to.owner);
    if (!socket.ok()) return socket.status();
    return grpc::CreateCustomInsecureChannelFromFd("mpid", socket->release(), arguments);
  }
  if (!IsHost(to.address)) return absl::InvalidArgumentError("that is not a host's name");
  arguments.SetSslTargetNameOverride(kCertifiedName);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Despite its name, this is how long gRPC tries to connect.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectMilliseconds);
  // Otherwise one call's failure to connect would fail the next, untried.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const grpc::SslCredentialsOptions options{.pem_root_certs = to.credentials->authority,
                                            .pem_private_key = to.credentials->key,
                                            .pem_cert_chain = to.credentials->certificate};
  return grpc::CreateCustomChannel(
      "dns:///" + HostAndPort(to.address, to.port),
      grpc::CompositeChannelCredentials(
          grpc::SslCredentials(options),
          grpc::MetadataCredentialsFromPlugin(std::make_unique<ServerCheck>(*to.credentials))),
      arguments);
}

template <typename Request, typename Response>
absl::StatusOr<Response> Invoke(const Endpoint& to,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, seconds patience) {
  const absl::StatusOr<std::shared_ptr<grpc::Channel>> channel = Open(to);
  if (!channel.ok()) return channel.status();
  Stub stub(*channel);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + patience);
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (status.ok()) return response;
  const absl::Status error(static_cast<absl::StatusCode>(status.error_code()),
                           status.error_message());
  if (to.credentials == nullptr ||
      !(absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error))) {
    return error;
  }
  return absl::Status(error.code(),
                      absl::StrCat("no answer from an mpid of this cluster at ",
                                   HostAndPort(to.address, to.port), " (", error.message(), ")"));
}

// An mpid that passes a call on gives up first, so that it can say which node is silent.
template <typename Request>
seconds PatienceFor(const Request& request) {
  return seconds(request.has_forwarded() ? 10 : 120);
}

}  // namespace

grpc::Status CheckPeer(const Credentials& own, const grpc::AuthContext& peer) {
  const std::vector<grpc::string_ref> shown =
      peer.FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
  const std::string objection =
      own.objection_to(shown.empty() ? "" : std::string(shown[0].begin(), shown[0].end()));
  return objection.empty() ? grpc::Status::OK : grpc::Status(grpc::UNAUTHENTICATED, objection);
}

bool IsHost(const std::string& text) {
  return !text.empty() && text.size() <= 253 && text[0] != '.' &&
         std::all_of(text.begin(), text.end(), [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '.' || letter == '-' || letter == '_' ||
                  letter == ':';
         });
}

std::string HostAndPort(const std::string& host, uint16_t port) {
  return absl::StrCat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
}

absl::StatusOr<v1::ListJobsResponse> Call(const Endpoint& to, const v1::ListJobsRequest& request) {
  return Invoke(to, &Stub::ListJobs, request, PatienceFor(request));
}

absl::StatusOr<v1::NodeStatus> Call(const Endpoint& to, const v1::InspectNodeRequest& request) {
  return Invoke(to, &Stub::InspectNode, request, seconds(5));
}

absl::StatusOr<v1::Findings> Call(const Endpoint& to, const v1::ExamineJobRequest& request) {
  return Invoke(to, &Stub::ExamineJob, request, PatienceFor(request));
}

absl::StatusOr<v1::FinishedJobList> Call(const Endpoint& to,
                                         const v1::ListFinishedJobsRequest& request) {
  return Invoke(to, &Stub::ListFinishedJobs, request, PatienceFor(request));
}

absl::Status Call(const Endpoint& to, const v1::KillJobRequest& request) {
  return Invoke(to, &Stub::KillJob, request, PatienceFor(request)).status();
}

absl::Status Call(const Endpoint& to, const v1::Assignment& request) {
  return Invoke(to, &Stub::StartWorker, request, seconds(60)).status();
}

absl::StatusOr<v1::NameList> Call(const Endpoint& to, const v1::ListNamesRequest& request) {
  return Invoke(to, &Stub::ListNames, request, PatienceFor(request));
}

absl::StatusOr<v1::Contact> Call(const Endpoint& to, const v1::FindPortRequest& request) {
  return Invoke(to, &Stub::FindPort, request, PatienceFor(request));
}

absl::StatusOr<v1::NodeList> Call(const Endpoint& to, const v1::ListNodesRequest& request) {
  return Invoke(to, &Stub::ListNodes, request, PatienceFor(request));
}

absl::StatusOr<v1::NodeList> Call(const Endpoint& to, const v1::ControlNodesRequest& request) {
  return Invoke(to, &Stub::ControlNodes, request, PatienceFor(request));
}

void PrepareGrpc() {
  // Debian builds Abseil with this on, which makes every lock slow.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // So that a host's name means what it does to every other program.
  setenv("GRPC_DNS_RESOLVER", "native", 1);
  // gRPC would otherwise stop and start its threads around every call.
  grpc_init();
}

}  // namespace mpid::proto
