// How this mpid reaches others.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "daemon/service/access.h"
#include "daemon/service/config.h"
#include "proto/daemon_client.h"

namespace mpid::daemon {

// The service on `host`.
inline absl::StatusOr<proto::Endpoint> PeerOn(const std::string& host, const Config& config) {
  if (!config.credentials) {
    return absl::FailedPreconditionError(
        "this node's mpid has no certificates, so it calls no other host");
  }
  return proto::Endpoint{.address = host, .credentials = &*config.credentials, .port = config.port};
}

// The mpid of one of a job's nodes. The job's user wrote the address, so root follows it only to
// the cluster's own daemons, and to abstract sockets that this same user holds.
inline absl::StatusOr<proto::Endpoint> PeerOf(const v1::JobSpec& spec, int index,
                                              const Config& config) {
  const v1::Node& node = spec.nodes(index);
  if (!spec.virtual_nodes()) return PeerOn(node.name(), config);
  if (node.daemon_address().starts_with('/')) {
    return absl::InvalidArgumentError("a virtual node's socket cannot be a file");
  }
  return proto::Endpoint{.address = node.daemon_address(), .owner = spec.uid()};
}

// Passes `request` on for `caller`.
template <typename Request>
auto Forward(const absl::StatusOr<proto::Endpoint>& peer, Request request, const Caller& caller)
    -> decltype(proto::Call(*peer, request)) {
  if (!peer.ok()) return peer.status();
  request.mutable_forwarded()->set_uid(caller.uid);
  request.mutable_forwarded()->set_administrator(caller.administrator);
  return proto::Call(*peer, request);
}

}  // namespace mpid::daemon
