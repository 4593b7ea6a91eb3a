// The calls that look into a running job, and back at those that have ended.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "daemon/service/calls.h"
#include "daemon/service/in_parallel.h"
#include "daemon/service/peers.h"
#include "diagnosis/question.h"
#include "proto/job_spec.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

// Any one of the job's workers answers for them all.
absl::StatusOr<v1::Findings> ExamineElsewhere(const Node& node, const Caller& caller,
                                              const v1::ExamineJobRequest& request) {
  const std::vector<std::string>& hosts = node.config.nodes;
  v1::InspectNodeRequest search;
  search.set_job_id(request.job_id());
  std::vector<absl::Status> results(hosts.size());
  InParallel(static_cast<int>(hosts.size()), [&](int index) {
    results[index] = Forward(PeerOn(hosts[index], node.config), search, caller).status();
  });
  std::string silent;
  for (size_t index = 0; index < hosts.size(); ++index) {
    if (results[index].ok()) return Forward(PeerOn(hosts[index], node.config), request, caller);
    if (absl::IsNotFound(results[index]) || !silent.empty()) continue;
    silent = absl::StrCat(", unless it is on ", hosts[index], ": ", results[index].message());
  }
  return absl::NotFoundError(absl::StrCat(NoSuchJob(request.job_id(), caller).message(), silent));
}

}  // namespace

absl::StatusOr<v1::Findings> Answer(const Node& node, const Caller& caller,
                                    const v1::ExamineJobRequest& request) {
  if (absl::Status valid = diagnosis::Validate(request.question()); !valid.ok()) return valid;
  const Workers workers = node.jobs.WorkersOf(request.job_id(), caller);
  if (workers.empty()) {
    if (request.has_forwarded()) return NoSuchJob(request.job_id(), caller);
    return ExamineElsewhere(node, caller, request);
  }
  if (const int signal = request.question().signal(); signal != 0) {
    spdlog::info("{} sends signal {} to job {}", UserName(caller.uid), signal,
                 proto::JobName(request.job_id()));
  }
  return workers.front()->Examine(request.question());
}

absl::StatusOr<v1::FinishedJobList> Answer(const Node& node, const Caller& caller,
                                           const v1::ListFinishedJobsRequest& request) {
  v1::FinishedJobList list;
  const std::vector<std::string>& hosts = node.config.nodes;
  std::vector<absl::StatusOr<v1::FinishedJobList>> answers(request.has_forwarded() ? 0
                                                                                   : hosts.size());
  InParallel(static_cast<int>(answers.size()), [&](int index) {
    answers[index] = Forward(PeerOn(hosts[index], node.config), request, caller);
  });
  std::vector<v1::FinishedJob> jobs = node.jobs.history().JobsFor(caller);
  for (size_t index = 0; index < answers.size(); ++index) {
    if (answers[index].ok()) {
      jobs.insert(jobs.end(), answers[index]->jobs().begin(), answers[index]->jobs().end());
    } else {
      v1::DaemonStatus& silent = *list.add_unreachable();
      silent.set_host(hosts[index]);
      silent.set_error(std::string(answers[index].status().message()));
    }
  }
  // This node is usually among the others too.
  const auto key = [](const v1::FinishedJob& job) {
    return std::pair(job.ended_unix_milliseconds(), job.id());
  };
  std::sort(jobs.begin(), jobs.end(),
            [&](auto& one, auto& other) { return key(one) < key(other); });
  list.mutable_jobs()->Assign(
      jobs.begin(), std::unique(jobs.begin(), jobs.end(),
                                [&](auto& one, auto& other) { return key(one) == key(other); }));
  return list;
}

}  // namespace mpid::daemon
