// Which worker is below which, and how it finds the one above it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/worker/tree/link.h"
#include "proto/v1/job.pb.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

// Not for node 0. In a job that survives the loss of a node, all are right below the first, so that
// none takes others with it.
uint32_t NodeAbove(const v1::JobSpec& spec, uint32_t node);
std::vector<uint32_t> NodesBelow(const v1::Assignment& job);
// Whether `node` is `top`, or anywhere under it.
bool IsInBranch(const v1::JobSpec& spec, uint32_t node, uint32_t top);

// Where a worker waits for those below it. A leaf's is empty.
struct TreeListener {
  shm::UniqueFd socket;
  std::string address;
};

absl::StatusOr<TreeListener> ListenForChildren(const v1::Assignment& job);

// Connects a new worker to the one above it. Each has then shown that it belongs to the job.
absl::StatusOr<Connection> ConnectToParent(const v1::Assignment& job);

// Keyed by the job's secret. Throws std::runtime_error.
std::unique_ptr<TlsSession> OpenTls(const v1::Assignment& job, TlsSession::Role role);

}  // namespace mpid::daemon
