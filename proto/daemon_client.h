// Calls an mpid's gRPC API. Each call has its own connection and a deadline.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "proto/v1/daemon.pb.h"

namespace mpid::proto {

// These fail with kNotFound if no mpid listens at `address`.
absl::StatusOr<v1::ListJobsResponse> ListJobs(const std::string& address);
absl::StatusOr<v1::NodeStatus> InspectNode(const std::string& address, uint32_t job_id);
absl::Status StartWorker(const std::string& address, const v1::Assignment& assignment);

// Call it before anything else uses gRPC.
void PrepareGrpc();

}  // namespace mpid::proto
