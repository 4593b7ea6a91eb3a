// What the calls of proto/v1/daemon.proto do, once their caller is known. A request that is not
// `forwarded` is passed on to the other nodes; one that is, is for this node alone.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "daemon/service/access.h"
#include "daemon/service/config.h"
#include "daemon/service/job_table.h"
#include "proto/v1/daemon.pb.h"

namespace mpid::daemon {

// This mpid, as its calls see it.
struct Node {
  const Config& config;
  const JobTable& jobs;
  RateLimit& rate;
  std::function<void()> shut_down;
};

// job_calls.cc. To a caller who may not handle a job, it is as if the job did not exist.
absl::StatusOr<v1::ListJobsResponse> Answer(const Node& node, const Caller& caller,
                                            const v1::ListJobsRequest& request);
absl::StatusOr<v1::NodeStatus> Answer(const Node& node, const Caller& caller,
                                      const v1::InspectNodeRequest& request);
absl::StatusOr<v1::KillJobResponse> Answer(const Node& node, const Caller& caller,
                                           const v1::KillJobRequest& request);
absl::Status StartWorker(const Node& node, const v1::Assignment& assignment);
absl::Status NoSuchJob(uint32_t job_id, const Caller& caller);

// examine_calls.cc.
absl::StatusOr<v1::Findings> Answer(const Node& node, const Caller& caller,
                                    const v1::ExamineJobRequest& request);
absl::StatusOr<v1::FinishedJobList> Answer(const Node& node, const Caller& caller,
                                           const v1::ListFinishedJobsRequest& request);

// name_calls.cc.
absl::StatusOr<v1::NameList> Answer(const Node& node, const Caller& caller,
                                    const v1::ListNamesRequest& request);
absl::StatusOr<v1::Contact> Answer(const Node& node, const Caller& caller,
                                   const v1::FindPortRequest& request);
// The same for a job's first worker, which finds only what its own user's jobs have.
v1::DynamicAnswer AnswerJob(const Config& config, const JobTable& jobs, const v1::JobSpec& asker,
                            const v1::Query& query);

// node_calls.cc.
absl::StatusOr<v1::NodeList> Answer(const Node& node, const Caller& caller,
                                    const v1::ListNodesRequest& request);
absl::StatusOr<v1::NodeList> Answer(const Node& node, const Caller& caller,
                                    const v1::ControlNodesRequest& request);

}  // namespace mpid::daemon
