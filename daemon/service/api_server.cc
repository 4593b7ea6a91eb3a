#include "daemon/service/api_server.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <system_error>
#include <thread>

#include "absl/strings/str_replace.h"
#include "grpc/support/log.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"
#include "proto/daemon_client.h"
#include "proto/job_spec.h"
#include "proto/v1/daemon.grpc.pb.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::seconds kLastCalls(12);
constexpr int kHandshakeMilliseconds = 10'000;
constexpr int kIdleMilliseconds = 60'000;
constexpr int kCallsPerConnection = 16;
constexpr int kNetworkThreads = 1024;
constexpr size_t kKeptServices = 2;

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// Unlike its descriptor, this is not given to the next socket.
ino_t InodeOf(int socket) {
  struct stat status {};
  return fstat(socket, &status) == 0 ? status.st_ino : 0;
}

// From gRPC's "ipv4:10.0.0.1:7470" or "ipv6:%5B::1%5D:7470".
std::string AddressIn(const std::string& peer) {
  const size_t start = peer.find(':') + 1;
  return absl::StrReplaceAll(peer.substr(start, peer.rfind(':') - start),
                             {{"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
}

// It runs before each call from the network.
class CallerCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit CallerCheck(const proto::Credentials& credentials) : credentials_(credentials) {}

  bool IsBlocking() const override { return false; }
  grpc::Status Process(const InputMetadata& /*given*/, grpc::AuthContext* caller,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*answer*/) override {
    grpc::Status status = proto::CheckPeer(credentials_, *caller);
    if (status.ok()) return status;
    spdlog::warn("refused a call from another node: {}", status.error_message());
    return {status.error_code(), "it refuses this node: " + status.error_message()};
  }

 private:
  const proto::Credentials& credentials_;
};

}  // namespace

class ApiServer::Service final : public v1::Daemon::Service {
 public:
  // With no `user`, it is for the network.
  Service(const Node& node, std::optional<Caller> user) : node_(node), user_(user) {}

  bool Start(grpc::ServerBuilder& builder) {
    builder.RegisterService(this);
    builder.SetMaxReceiveMessageSize(from_daemons() ? kMaxJobBytes : kMaxLocalRequestBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kCallsPerConnection);
    if (node_.config.service) {
      builder.SetResourceQuota(
          grpc::ResourceQuota().SetMaxThreads(user_ ? kMaxThreadsPerUser : kNetworkThreads));
    }
    server_ = builder.BuildAndStart();
    if (server_)
      server_->GetHealthCheckService()->SetServingStatus(v1::Daemon::service_full_name(), true);
    return server_ != nullptr;
  }

  void Stop(std::chrono::system_clock::time_point deadline) { server_->Shutdown(deadline); }

  void Add(shm::UniqueFd connection) {
    fcntl(connection.get(), F_SETFL, O_NONBLOCK);
    connections_[connection.get()] = InodeOf(connection.get());
    grpc::AddInsecureChannelFromFd(server_.get(), connection.release());
  }

  size_t CountConnections() {
    std::erase_if(connections_, [](const auto& one) { return InodeOf(one.first) != one.second; });
    return connections_.size();
  }

  grpc::Status ListJobs(grpc::ServerContext* /*context*/, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Handle(*request, *response);
  }

  grpc::Status InspectNode(grpc::ServerContext* /*context*/, const v1::InspectNodeRequest* request,
                           v1::NodeStatus* response) override {
    return Handle(*request, *response);
  }

  grpc::Status ExamineJob(grpc::ServerContext* /*context*/, const v1::ExamineJobRequest* request,
                          v1::Findings* response) override {
    return Handle(*request, *response);
  }

  grpc::Status ListFinishedJobs(grpc::ServerContext* /*context*/,
                                const v1::ListFinishedJobsRequest* request,
                                v1::FinishedJobList* response) override {
    return Handle(*request, *response);
  }

  grpc::Status KillJob(grpc::ServerContext* /*context*/, const v1::KillJobRequest* request,
                       v1::KillJobResponse* response) override {
    return Handle(*request, *response);
  }

  grpc::Status ListNames(grpc::ServerContext* /*context*/, const v1::ListNamesRequest* request,
                         v1::NameList* response) override {
    return Handle(*request, *response);
  }

  grpc::Status FindPort(grpc::ServerContext* /*context*/, const v1::FindPortRequest* request,
                        v1::Contact* response) override {
    return Handle(*request, *response);
  }

  grpc::Status ListNodes(grpc::ServerContext* /*context*/, const v1::ListNodesRequest* request,
                         v1::NodeList* response) override {
    return Handle(*request, *response);
  }

  grpc::Status ControlNodes(grpc::ServerContext* /*context*/,
                            const v1::ControlNodesRequest* request,
                            v1::NodeList* response) override {
    return Handle(*request, *response);
  }

  grpc::Status StartWorker(grpc::ServerContext* context, const v1::Assignment* request,
                           v1::StartWorkerResponse* /*response*/) override {
    if (!from_daemons()) return {grpc::PERMISSION_DENIED, "only another mpid may start a worker"};
    v1::Assignment assignment = *request;
    assignment.set_caller(user_ ? "" : AddressIn(context->peer()));
    return ToGrpc(daemon::StartWorker(node_, assignment));
  }

 private:
  // Whether callers are believed when they speak for somebody. One user's own mpid has nobody else
  // to protect.
  bool from_daemons() const { return !user_ || !node_.config.service; }

  template <typename Request, typename Response>
  grpc::Status Handle(Request request, Response& response) {
    Caller caller = user_.value_or(Caller());
    if (!from_daemons()) {
      request.clear_forwarded();
      if (absl::Status paid = node_.rate.Charge(caller.uid); !paid.ok()) return ToGrpc(paid);
    } else if (request.has_forwarded()) {
      caller = {request.forwarded().uid(), request.forwarded().administrator()};
    }
    absl::StatusOr<Response> answer = Answer(node_, caller, request);
    if (!answer.ok()) return ToGrpc(answer.status());
    response = *std::move(answer);
    return grpc::Status::OK;
  }

  const Node& node_;
  const std::optional<Caller> user_;
  std::map<int, ino_t> connections_;
  std::unique_ptr<grpc::Server> server_;
};

ApiServer::ApiServer(const Node& node) : node_(node) {
  gpr_set_log_function(
      [](gpr_log_func_args* entry) { spdlog::warn("gRPC: {}", proto::Printable(entry->message)); });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

ApiServer::~ApiServer() = default;

absl::Status ApiServer::Listen() {
  const Config& config = node_.config;
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = config.credentials->authority;
  tls.pem_key_cert_pairs = {{config.credentials->key, config.credentials->certificate}};
  const std::string address = proto::HostAndPort(config.listen, config.port);
  grpc::ServerBuilder builder;
  const std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(tls);
  credentials->SetAuthMetadataProcessor(std::make_shared<CallerCheck>(*config.credentials));
  builder.AddListeningPort(address, credentials);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleMilliseconds);
  auto service = std::make_unique<Service>(node_, std::nullopt);
  if (!service->Start(builder)) {
    return absl::UnavailableError("cannot listen on " + address +
                                  "; is the port free, and the address this node's?");
  }
  network_ = std::move(service);
  spdlog::info("listening for other nodes on {}", address);
  return absl::OkStatus();
}

void ApiServer::Serve(shm::UniqueFd connection, const Caller& caller) {
  std::unique_ptr<Service>& service = local_[caller];
  if (!service) {
    service = std::make_unique<Service>(node_, caller);
    if (grpc::ServerBuilder builder; !service->Start(builder)) {
      local_.erase(caller);
      return;
    }
  }
  if (service->CountConnections() < kMaxConnectionsPerUser || !node_.config.service) {
    service->Add(std::move(connection));
  } else if (node_.rate.Charge(caller.uid).ok()) {
    spdlog::warn("refused user {} more than {} connections", caller.uid, kMaxConnectionsPerUser);
  }
  if (local_.size() > kKeptServices) RetireIdleServices();
}

void ApiServer::RetireIdleServices() {
  for (auto entry = local_.begin(); entry != local_.end();) {
    if (entry->second->CountConnections() > 0) {
      ++entry;
      continue;
    }
    // Destroying one waits for calls whose caller has hung up.
    try {
      std::thread([service = std::move(entry->second)]() mutable { service.reset(); }).detach();
    } catch (const std::system_error&) {
      // Then it was destroyed on this thread.
    }
    entry = local_.erase(entry);
  }
}

void ApiServer::Finish() {
  const auto deadline = std::chrono::system_clock::now() + kLastCalls;
  if (network_) network_->Stop(deadline);
  for (const auto& [caller, service] : local_) service->Stop(deadline);
}

}  // namespace mpid::daemon
