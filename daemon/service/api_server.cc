#include "daemon/service/api_server.h"

#include <fcntl.h>

#include "daemon/service/in_parallel.h"
#include "daemon/service/launch.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"
#include "proto/daemon_client.h"
#include "proto/v1/daemon.grpc.pb.h"

namespace mpid::daemon {
namespace {

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// Leaves `job` empty if it has ended.
void InspectJob(Worker& worker, v1::JobStatus& job) {
  const v1::Registration* registration = worker.AwaitRegistration();
  if (registration == nullptr) return;
  const v1::JobSpec& spec = registration->spec();
  std::vector<absl::StatusOr<v1::NodeStatus>> nodes(spec.nodes_size());
  InParallel(spec.nodes_size(), [&](int node) {
    nodes[node] = static_cast<uint32_t>(node) == registration->node()
                      ? worker.Inspect()
                      : proto::InspectNode(spec.nodes(node).daemon_address(), spec.id());
  });
  if (absl::IsNotFound(nodes[registration->node()].status())) return;
  *job.mutable_spec() = spec;
  for (size_t node = 0; node < nodes.size(); ++node) {
    v1::NodeStatus& status = *job.add_nodes() = nodes[node].value_or(v1::NodeStatus());
    status.set_node(node);
    status.set_error(std::string(nodes[node].status().message()));
  }
}

}  // namespace

class ApiServer::Service final : public v1::Daemon::Service {
 public:
  explicit Service(const JobTable& jobs) : jobs_(jobs) {
    grpc::ServerBuilder builder;
    builder.RegisterService(this);
    builder.SetMaxReceiveMessageSize(proto::kMaxMessageBytes);
    server_ = builder.BuildAndStart();
  }

  grpc::Server* server() { return server_.get(); }

  grpc::Status ListJobs(grpc::ServerContext* /*context*/, const v1::ListJobsRequest* /*request*/,
                        v1::ListJobsResponse* response) override {
    const std::vector<std::shared_ptr<Worker>> workers = jobs_.workers();
    std::vector<v1::JobStatus> jobs(workers.size());
    InParallel(static_cast<int>(workers.size()),
               [&](int index) { InspectJob(*workers[index], jobs[index]); });
    for (v1::JobStatus& job : jobs) {
      if (job.has_spec()) *response->add_jobs() = std::move(job);
    }
    return grpc::Status::OK;
  }

  grpc::Status InspectNode(grpc::ServerContext* /*context*/, const v1::InspectNodeRequest* request,
                           v1::NodeStatus* response) override {
    for (const std::shared_ptr<Worker>& worker : jobs_.workers()) {
      const v1::Registration* registration = worker->AwaitRegistration();
      if (registration == nullptr || registration->spec().id() != request->job_id()) continue;
      const absl::StatusOr<v1::NodeStatus> status = worker->Inspect();
      if (status.ok()) *response = *status;
      return ToGrpc(status.status());
    }
    return {grpc::NOT_FOUND, "the job is not running on this node"};
  }

  grpc::Status StartWorker(grpc::ServerContext* /*context*/, const v1::Assignment* request,
                           v1::StartWorkerResponse* /*response*/) override {
    return ToGrpc(StartOnThisNode(*request));
  }

 private:
  const JobTable& jobs_;
  std::unique_ptr<grpc::Server> server_;
};

ApiServer::ApiServer(const JobTable& jobs) : service_(std::make_unique<Service>(jobs)) {}

ApiServer::~ApiServer() = default;

void ApiServer::Serve(shm::UniqueFd connection) {
  fcntl(connection.get(), F_SETFL, O_NONBLOCK);
  grpc::AddInsecureChannelFromFd(service_->server(), connection.release());
}

}  // namespace mpid::daemon
