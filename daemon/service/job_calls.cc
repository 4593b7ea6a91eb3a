// The calls that start, list, inspect and kill jobs.
#include <algorithm>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "daemon/service/calls.h"
#include "daemon/service/in_parallel.h"
#include "daemon/service/launch.h"
#include "daemon/service/peers.h"
#include "proto/job_spec.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

// What a job says of itself must not be able to spoil the list that an administrator reads.
void AddNode(const absl::StatusOr<v1::NodeStatus>& answer, v1::JobStatus& job) {
  v1::NodeStatus& status = *job.add_nodes() = answer.value_or(v1::NodeStatus());
  status.set_node(job.nodes_size() - 1);
  status.clear_others();
  auto& ranks = *status.mutable_ranks();
  const uint32_t size = proto::JobSize(job.spec());
  ranks.erase(std::remove_if(ranks.begin(), ranks.end(),
                             [size](const v1::RankStatus& rank) { return rank.rank() >= size; }),
              ranks.end());
  // The field has to be UTF-8.
  std::string error(answer.status().message());
  std::replace_if(
      error.begin(), error.end(), [](unsigned char byte) { return byte >= 0x80; }, '?');
  status.set_error(error);
}

// Leaves `job` empty if it has ended. When every node is asked for its jobs, only a job's first
// asks the job's others.
void InspectJob(Worker& worker, const Config& config, bool forwarded, v1::JobStatus& job) {
  const v1::Registration* registration = worker.AwaitRegistration();
  if (registration == nullptr) return;
  const v1::JobSpec& spec = registration->spec();
  const int own = static_cast<int>(registration->node());
  std::vector<absl::StatusOr<v1::NodeStatus>> nodes(
      spec.nodes_size(), absl::UnavailableError("the node does not answer"));
  if (spec.launch() == v1::LAUNCH_DAEMONS && (!forwarded || own == 0)) {
    v1::InspectNodeRequest request;
    request.set_job_id(spec.id());
    InParallel(spec.nodes_size(), [&](int node) {
      nodes[node] = node == own ? worker.Inspect()
                                : Forward(PeerOf(spec, node, config), request, {.uid = spec.uid()});
    });
  } else {
    nodes[own] = worker.Inspect();
  }
  if (absl::IsNotFound(nodes[own].status())) return;
  const v1::NodeStatus gathered = nodes[own].value_or(v1::NodeStatus());
  for (const v1::NodeStatus& other : gathered.others()) {
    if (other.node() < nodes.size() && !nodes[other.node()].ok()) nodes[other.node()] = other;
  }
  *job.mutable_spec() = spec;
  for (const absl::StatusOr<v1::NodeStatus>& node : nodes) AddNode(node, job);
}

// Collects several nodes' views of the same jobs, keeping each answer that any of them has.
class JobList {
 public:
  explicit JobList(v1::ListJobsResponse& response) : response_(response) {}

  void Add(v1::JobStatus job) {
    v1::JobStatus*& known = known_[{job.spec().id(), job.spec().uid(), job.nodes_size()}];
    if (known == nullptr) {
      *(known = response_.add_jobs()) = std::move(job);
      return;
    }
    for (int node = 0; node < job.nodes_size(); ++node) {
      if (!known->nodes(node).error().empty() && job.nodes(node).error().empty()) {
        known->mutable_nodes(node)->Swap(job.mutable_nodes(node));
      }
    }
  }

 private:
  v1::ListJobsResponse& response_;
  std::map<std::tuple<uint32_t, uid_t, int>, v1::JobStatus*> known_;
};

absl::Status KillHere(uint32_t job_id, const Node& node, const Caller& caller) {
  const Workers workers = node.jobs.WorkersOf(job_id, caller);
  if (workers.empty()) return absl::NotFoundError("");
  const std::string user = UserName(caller.uid);
  spdlog::info("{} kills job {}", user, proto::JobName(job_id));
  absl::Status status;
  for (const std::shared_ptr<Worker>& worker : workers) {
    status.Update(worker->Kill("the job was killed by " + user));
  }
  return status;
}

}  // namespace

absl::StatusOr<v1::ListJobsResponse> Answer(const Node& node, const Caller& caller,
                                            const v1::ListJobsRequest& request) {
  const Workers workers = node.jobs.WorkersFor(caller);
  std::vector<v1::JobStatus> jobs(workers.size());
  InParallel(static_cast<int>(workers.size()), [&](int index) {
    InspectJob(*workers[index], node.config, request.has_forwarded(), jobs[index]);
  });
  v1::ListJobsResponse response;
  JobList list(response);
  for (v1::JobStatus& job : jobs) {
    if (job.has_spec()) list.Add(std::move(job));
  }
  if (request.has_forwarded()) return response;

  const std::vector<std::string>& hosts = node.config.nodes;
  std::vector<absl::StatusOr<v1::ListJobsResponse>> answers(hosts.size());
  InParallel(static_cast<int>(hosts.size()), [&](int index) {
    answers[index] = Forward(PeerOn(hosts[index], node.config), request, caller);
  });
  for (size_t index = 0; index < hosts.size(); ++index) {
    if (answers[index].ok()) {
      for (v1::JobStatus& job : *answers[index]->mutable_jobs()) list.Add(std::move(job));
    } else {
      v1::DaemonStatus& silent = *response.add_unreachable();
      silent.set_host(hosts[index]);
      silent.set_error(std::string(answers[index].status().message()));
    }
  }
  return response;
}

absl::StatusOr<v1::NodeStatus> Answer(const Node& node, const Caller& caller,
                                      const v1::InspectNodeRequest& request) {
  const Workers workers = node.jobs.WorkersOf(request.job_id(), caller);
  if (workers.empty()) return absl::NotFoundError("the job is not running on this node");
  return workers.front()->Inspect();
}

// Any one worker would end the job, but every node is told: some of them may hang or be cut off.
absl::StatusOr<v1::KillJobResponse> Answer(const Node& node, const Caller& caller,
                                           const v1::KillJobRequest& request) {
  const std::vector<std::string>& hosts = node.config.nodes;
  std::vector<absl::Status> results(1 + (request.has_forwarded() ? 0 : hosts.size()));
  InParallel(static_cast<int>(results.size()), [&](int index) {
    results[index] = index == 0 ? KillHere(request.job_id(), node, caller)
                                : Forward(PeerOn(hosts[index - 1], node.config), request, caller);
  });
  absl::Status trouble;
  for (const absl::Status& result : results) {
    if (result.ok()) return v1::KillJobResponse();
    if (!absl::IsNotFound(result)) trouble.Update(result);
  }
  if (!trouble.ok()) return trouble;
  return NoSuchJob(request.job_id(), caller);
}

absl::Status NoSuchJob(uint32_t job_id, const Caller& caller) {
  return absl::NotFoundError(absl::StrCat(caller.administrator ? "there is" : "you have",
                                          " no job ", proto::JobName(job_id)));
}

absl::Status StartWorker(const Node& node, const v1::Assignment& assignment) {
  const v1::JobSpec& spec = assignment.spec();
  absl::Status status = node.jobs.CheckRoomFor(spec.uid());
  if (status.ok()) status = StartOnThisNode(assignment, node.config);
  if (!status.ok()) {
    spdlog::warn("did not start job {} of {}: {}", proto::JobName(spec.id()), UserName(spec.uid()),
                 proto::Printable(status.message()));
  }
  return status;
}

}  // namespace mpid::daemon
