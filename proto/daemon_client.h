// Calls an mpid's gRPC API. Each call has its own connection and a deadline.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "proto/credentials.h"
#include "proto/v1/daemon.pb.h"

namespace grpc {
class AuthContext;
class Status;
}  // namespace grpc

namespace mpid::proto {

struct Endpoint {
  std::string address;  // A unix socket; with `credentials`, a host.
  uid_t owner = 0;      // Who must hold the unix socket.
  const Credentials* credentials = nullptr;
  uint16_t port = 0;
};

// For either side of a call between daemons, once TLS has accepted the other.
grpc::Status CheckPeer(const Credentials& own, const grpc::AuthContext& peer);

// Whether `text` has the form of a host's name or IP address.
bool IsHost(const std::string& text);
// With brackets where an IPv6 address needs them.
std::string HostAndPort(const std::string& host, uint16_t port);

// These fail with kNotFound if no mpid listens on a unix socket.
absl::StatusOr<v1::ListJobsResponse> Call(const Endpoint& to, const v1::ListJobsRequest& request);
absl::StatusOr<v1::NodeStatus> Call(const Endpoint& to, const v1::InspectNodeRequest& request);
absl::StatusOr<v1::Findings> Call(const Endpoint& to, const v1::ExamineJobRequest& request);
absl::StatusOr<v1::FinishedJobList> Call(const Endpoint& to,
                                         const v1::ListFinishedJobsRequest& request);
absl::Status Call(const Endpoint& to, const v1::KillJobRequest& request);
absl::Status Call(const Endpoint& to, const v1::Assignment& request);
absl::StatusOr<v1::NameList> Call(const Endpoint& to, const v1::ListNamesRequest& request);
absl::StatusOr<v1::Contact> Call(const Endpoint& to, const v1::FindPortRequest& request);
absl::StatusOr<v1::NodeList> Call(const Endpoint& to, const v1::ListNodesRequest& request);
absl::StatusOr<v1::NodeList> Call(const Endpoint& to, const v1::ControlNodesRequest& request);

// Call it before anything else uses gRPC, and before any thread starts.
void PrepareGrpc();

}  // namespace mpid::proto
