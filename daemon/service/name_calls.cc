// The calls that find published names and ports. mpid keeps neither: it asks the first worker of
// each of the user's jobs.
#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "daemon/service/calls.h"
#include "daemon/service/in_parallel.h"
#include "daemon/service/peers.h"
#include "proto/job_spec.h"
#include "proto/port_name.h"

namespace mpid::daemon {
namespace {

constexpr char kNoService[] = "jobs on other nodes are found only where mpid's service runs";

void AddNamesHere(const JobTable& jobs, const Caller& caller, const v1::ListNamesRequest& request,
                  v1::NameList& list) {
  v1::Query query;
  query.set_all_names(true);
  if (request.has_name()) query.set_name(request.name());
  const Workers workers = jobs.WorkersFor(caller);
  std::vector<v1::DynamicAnswer> answers(workers.size());
  InParallel(static_cast<int>(workers.size()), [&](int index) {
    Worker& worker = *workers[index];
    const v1::Registration* registration = worker.AwaitRegistration();
    if (registration == nullptr || registration->node() != 0) return;
    answers[index] = worker.Ask(query).value_or(v1::DynamicAnswer());
    // Whose they are is not for the job to say.
    for (v1::PublishedName& name : *answers[index].mutable_names()) {
      name.set_job_id(registration->spec().id());
      name.set_uid(worker.uid());
      name.set_host(registration->spec().nodes(0).name());
    }
  });
  for (const v1::DynamicAnswer& answer : answers) list.mutable_names()->MergeFrom(answer.names());
}

void AddNamesElsewhere(const Config& config, const Caller& caller,
                       const v1::ListNamesRequest& request, v1::NameList& list) {
  std::vector<absl::StatusOr<v1::NameList>> answers(config.nodes.size());
  InParallel(static_cast<int>(answers.size()), [&](int index) {
    answers[index] = Forward(PeerOn(config.nodes[index], config), request, caller);
  });
  // This node is among the configured ones.
  std::set<std::tuple<uid_t, uint32_t, std::string>> listed;
  const auto is_new = [&listed](const v1::PublishedName& name) {
    return listed.emplace(name.uid(), name.job_id(), name.name()).second;
  };
  std::for_each(list.names().begin(), list.names().end(), is_new);
  for (size_t index = 0; index < answers.size(); ++index) {
    if (!answers[index].ok()) {
      v1::DaemonStatus& silent = *list.add_unreachable();
      silent.set_host(config.nodes[index]);
      silent.set_error(std::string(answers[index].status().message()));
      continue;
    }
    for (const v1::PublishedName& name : answers[index]->names()) {
      if (is_new(name)) *list.add_names() = name;
    }
  }
}

// Not even an administrator connects to another's job. Unless `may_leave` is fine, the caller must
// find the port on this node.
absl::StatusOr<v1::Contact> FindPort(const Config& config, const JobTable& jobs, uid_t user,
                                     const v1::FindPortRequest& request,
                                     const absl::Status& may_leave = {}) {
  const std::optional<proto::PortName> port = proto::PortName::Parse(request.query().port());
  if (!port) return absl::InvalidArgumentError("that is not the name of a port");
  for (const std::shared_ptr<Worker>& worker : jobs.WorkersOf(port->job, {.uid = user})) {
    const v1::Registration* registration = worker->AwaitRegistration();
    if (registration == nullptr || registration->node() != 0) continue;
    if (request.has_forwarded() && user == 0 && config.service && !config.allow_root_jobs) {
      return absl::PermissionDeniedError(
          "its node lets in no jobs of root from other nodes, since allow_root_jobs is not set");
    }
    if (request.has_forwarded()) {
      if (absl::Status allowed = CheckEncryption(registration->spec(), config); !allowed.ok())
        return allowed;
    }
    v1::Query query;
    *query.mutable_port() = request.query();
    const absl::StatusOr<v1::DynamicAnswer> answer = worker->Ask(query);
    if (!answer.ok()) return answer.status();
    if (!answer->error().empty()) return absl::NotFoundError(answer->error());
    return answer->contact();
  }
  const std::string none = absl::StrCat("you have no job ", proto::JobName(port->job));
  if (request.has_forwarded()) return absl::NotFoundError(none);
  if (!config.credentials) return absl::NotFoundError(absl::StrCat(none, " here; ", kNoService));
  if (!may_leave.ok()) return may_leave;
  return Forward(PeerOn(port->host, config), request, {.uid = user});
}

// This node's first, where it most often is.
v1::DynamicAnswer FindName(const Config& config, const JobTable& jobs, const v1::JobSpec& asker,
                           const std::string& name) {
  v1::ListNamesRequest request;
  request.set_name(name);
  v1::NameList list;
  const auto of_other_job = [&] {
    return std::find_if(list.names().begin(), list.names().end(),
                        [&](const auto& entry) { return entry.job_id() != asker.id(); });
  };
  AddNamesHere(jobs, {.uid = asker.uid()}, request, list);
  if (of_other_job() == list.names().end()) {
    AddNamesElsewhere(config, {.uid = asker.uid()}, request, list);
  }
  v1::DynamicAnswer answer;
  if (const auto found = of_other_job(); found != list.names().end()) {
    *answer.add_names() = *found;
  } else if (config.nodes.empty()) {
    answer.set_error(kNoService);
  } else if (!list.unreachable().empty()) {
    answer.set_error(absl::StrCat("but ", list.unreachable(0).host(), " does not answer"));
  }
  return answer;
}

}  // namespace

absl::StatusOr<v1::NameList> Answer(const Node& node, const Caller& caller,
                                    const v1::ListNamesRequest& request) {
  v1::NameList list;
  AddNamesHere(node.jobs, caller, request, list);
  if (!request.has_forwarded()) AddNamesElsewhere(node.config, caller, request, list);
  return list;
}

absl::StatusOr<v1::Contact> Answer(const Node& node, const Caller& caller,
                                   const v1::FindPortRequest& request) {
  return FindPort(node.config, node.jobs, caller.uid, request);
}

v1::DynamicAnswer AnswerJob(const Config& config, const JobTable& jobs, const v1::JobSpec& asker,
                            const v1::Query& query) {
  if (!query.has_port()) return FindName(config, jobs, asker, query.name());
  v1::FindPortRequest request;
  *request.mutable_query() = query.port();
  const absl::StatusOr<v1::Contact> contact =
      FindPort(config, jobs, asker.uid(), request, CheckEncryption(asker, config));
  v1::DynamicAnswer answer;
  if (contact.ok()) *answer.mutable_contact() = *contact;
  answer.set_error(proto::Printable(contact.status().message()));
  return answer;
}

}  // namespace mpid::daemon
