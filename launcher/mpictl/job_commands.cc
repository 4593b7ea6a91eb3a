#include "launcher/mpictl/job_commands.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstring>
#include <functional>
#include <map>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "diagnosis/rank_set.h"
#include "diagnosis/verdict.h"
#include "launcher/common/job_view.h"
#include "launcher/mpictl/console.h"
#include "launcher/mpictl/findings_json.h"
#include "launcher/mpictl/findings_view.h"
#include "launcher/mpictl/name_view.h"
#include "launcher/mpictl/stack_tree.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

using diagnosis::Verdict;

template <typename Request>
auto List(const proto::Endpoint& daemon, const Request& request) {
  auto response = proto::Call(daemon, request);
  // An idle mpid may exit under the call. Then there is none, or already the next.
  if (absl::IsUnavailable(response.status())) response = proto::Call(daemon, request);
  if (absl::IsNotFound(response.status())) response.emplace();
  if (!response.ok()) return response;
  for (const v1::DaemonStatus& node : response->unreachable()) {
    Say(absl::StrCat("jobs on ", node.host(), " may be missing: ", node.error()));
  }
  return response;
}

absl::StatusOr<uint32_t> ParseJob(const std::string& job) {
  uint32_t id = 0;
  const auto [end, error] = std::from_chars(job.data(), job.data() + job.size(), id, 16);
  if (error == std::errc() && end == job.data() + job.size()) return id;
  return absl::InvalidArgumentError("'" + job + "' is not a job's id; mpictl ps lists them");
}

absl::StatusOr<uint32_t> OnlyJob(const proto::Endpoint& daemon) {
  const absl::StatusOr<v1::ListJobsResponse> list = List(daemon, v1::ListJobsRequest());
  if (!list.ok()) return list.status();
  if (list->jobs_size() == 1) return list->jobs(0).spec().id();
  if (list->jobs().empty()) return absl::NotFoundError("no job is running");
  return absl::InvalidArgumentError(
      "name one of the jobs: " +
      absl::StrJoin(list->jobs(), ", ", [](std::string* all, const v1::JobStatus& job) {
        all->append(proto::JobName(job.spec().id()));
      }));
}

absl::StatusOr<v1::ExamineJobRequest> RequestFor(const proto::Endpoint& daemon,
                                                 const JobOptions& options, v1::Topic topic) {
  v1::ExamineJobRequest request;
  request.mutable_question()->set_topic(topic);
  if (!options.ranks.empty()) {
    absl::Status parsed = diagnosis::ParseRanks(options.ranks, *request.mutable_question());
    if (!parsed.ok()) return parsed;
  }
  const absl::StatusOr<uint32_t> job =
      options.job.empty() ? OnlyJob(daemon) : ParseJob(options.job);
  if (!job.ok()) return job.status();
  request.set_job_id(*job);
  return request;
}

// Returns whether there were any.
bool SayGaps(const v1::Findings& findings) {
  std::map<std::string, diagnosis::RankSet> troubles;
  bool silent = false;
  for (const v1::NodeFindings& node : findings.nodes()) {
    if (!node.error().empty()) Say(absl::StrCat(node.host(), ": ", node.error()));
    silent = silent || !node.error().empty();
    for (const v1::RankFindings& rank : node.ranks()) {
      if (!rank.error().empty())
        troubles[rank.error()].insert(diagnosis::RankId::Of(rank.process()));
    }
  }
  for (const auto& [error, ranks] : troubles) Say(diagnosis::Phrase(ranks) + ": " + error);
  return silent || !troubles.empty();
}

absl::StatusOr<v1::Findings> Ask(const proto::Endpoint& daemon,
                                 const v1::ExamineJobRequest& request) {
  absl::StatusOr<v1::Findings> findings = proto::Call(daemon, request);
  if (findings.ok() && !request.question().ranks().empty() &&
      std::all_of(findings->nodes().begin(), findings->nodes().end(),
                  [](auto& node) { return node.ranks().empty() && node.error().empty(); })) {
    return absl::InvalidArgumentError("the job has none of those ranks");
  }
  return findings;
}

absl::Status Show(const proto::Endpoint& daemon, const JobOptions& options, v1::Topic topic,
                  const std::function<std::string(const v1::Findings&)>& as_text) {
  absl::StatusOr<v1::ExamineJobRequest> request = RequestFor(daemon, options, topic);
  if (!request.ok()) return request.status();
  request->mutable_question()->set_limit(options.limit);
  const absl::StatusOr<v1::Findings> findings = Ask(daemon, *request);
  if (!findings.ok()) return findings.status();
  SayGaps(*findings);
  return Print(options.json ? FindingsAsJson(request->job_id(), topic, *findings)
                            : as_text(*findings));
}

absl::StatusOr<int> ParseSignal(const std::string& text) {
  const std::string upper = absl::AsciiStrToUpper(text);
  const absl::string_view name = absl::StripPrefix(upper, "SIG");
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    const char* known = signal == SIGRTMIN ? "RTMIN" : sigabbrev_np(signal);
    if (text == absl::StrCat(signal) || (known != nullptr && name == known)) return signal;
  }
  return absl::InvalidArgumentError("'" + text + "' is not a signal, such as USR1 or 10");
}

}  // namespace

absl::Status Ps(const proto::Endpoint& daemon, const JobOptions& options) {
  const absl::StatusOr<v1::ListJobsResponse> list = List(daemon, v1::ListJobsRequest());
  if (!list.ok()) return list.status();
  return Print(options.json ? JobsAsJson(list->jobs()) : JobsAsTable(list->jobs()));
}

absl::Status Finished(const proto::Endpoint& daemon, const JobOptions& options) {
  const absl::StatusOr<v1::FinishedJobList> list = List(daemon, v1::ListFinishedJobsRequest());
  if (!list.ok()) return list.status();
  return Print(options.json ? FinishedAsJson(*list) : FinishedAsTable(*list));
}

absl::Status Names(const proto::Endpoint& daemon, const JobOptions& options) {
  const absl::StatusOr<v1::NameList> list = List(daemon, v1::ListNamesRequest());
  if (!list.ok()) return list.status();
  return Print(options.json ? NamesAsJson(*list) : NamesAsTable(*list));
}

absl::Status Why(const proto::Endpoint& daemon, const JobOptions& options) {
  constexpr std::chrono::milliseconds kBetweenSnapshots(200);
  const absl::StatusOr<v1::ExamineJobRequest> request =
      RequestFor(daemon, options, v1::TOPIC_WAITS);
  if (!request.ok()) return request.status();
  absl::StatusOr<v1::Findings> waits = Ask(daemon, *request);
  if (!waits.ok()) return waits.status();
  Verdict verdict = diagnosis::Judge(*waits);
  if (verdict == Verdict::kDeadlock || verdict == Verdict::kSuspected) {
    const uint64_t motion = diagnosis::MotionOf(*waits);
    std::this_thread::sleep_for(kBetweenSnapshots);
    waits = Ask(daemon, *request);
    if (!waits.ok()) return waits.status();
    if (diagnosis::Judge(*waits) != verdict || diagnosis::MotionOf(*waits) != motion) {
      verdict = Verdict::kRunning;
    }
  }
  SayGaps(*waits);
  return Print(options.json ? FindingsAsJson(request->job_id(), v1::TOPIC_WAITS, *waits, verdict)
               : options.graphviz ? WhyAsGraphviz(*waits)
                                  : WhyAsText(*waits, verdict));
}

absl::Status Queues(const proto::Endpoint& daemon, const JobOptions& options) {
  return Show(daemon, options, v1::TOPIC_QUEUES, QueuesAsTable);
}

absl::Status Stacks(const proto::Endpoint& daemon, const JobOptions& options) {
  return Show(daemon, options, v1::TOPIC_STACKS,
              [&](const v1::Findings& findings) { return StacksAsTree(findings, options.full); });
}

absl::Status Traffic(const proto::Endpoint& daemon, const JobOptions& options) {
  return Show(daemon, options, v1::TOPIC_TRAFFIC, TrafficAsTable);
}

absl::Status Top(const proto::Endpoint& daemon, const JobOptions& options) {
  constexpr char kClearScreen[] = "\033[H\033[2J";
  absl::StatusOr<v1::ExamineJobRequest> request = RequestFor(daemon, options, v1::TOPIC_ACTIVITY);
  if (!request.ok()) return request.status();
  request->mutable_question()->set_sample_milliseconds(
      static_cast<uint32_t>(options.interval * 1000));
  const bool live = !options.json && isatty(STDOUT_FILENO) == 1;
  const uint32_t count = options.count.value_or(live ? UINT32_MAX : 1);
  for (uint32_t shown = 0; shown < count; ++shown) {
    const absl::StatusOr<v1::Findings> findings = Ask(daemon, *request);
    const bool ended =
        absl::IsNotFound(findings.status()) || absl::IsUnavailable(findings.status());
    if (ended && shown > 0) break;
    if (!findings.ok()) return findings.status();
    absl::Status printed =
        Print(options.json ? FindingsAsJson(request->job_id(), v1::TOPIC_ACTIVITY, *findings)
                           : (live        ? kClearScreen
                              : shown > 0 ? "\n"
                                          : "") +
                                 TopAsTable(*findings));
    if (!printed.ok()) return printed;
    SayGaps(*findings);
  }
  return absl::OkStatus();
}

absl::Status Signal(const proto::Endpoint& daemon, const JobOptions& options) {
  const absl::StatusOr<int> signal = ParseSignal(options.signal);
  if (!signal.ok()) return signal.status();
  // An empty word, as from a variable that is not set, must not choose a job.
  if (absl::Status named = ParseJob(options.job).status(); !named.ok()) return named;
  absl::StatusOr<v1::ExamineJobRequest> request = RequestFor(daemon, options, v1::TOPIC_PROCESSES);
  if (!request.ok()) return request.status();
  request->mutable_question()->set_signal(*signal);
  const absl::StatusOr<v1::Findings> findings = Ask(daemon, *request);
  if (!findings.ok()) return findings.status();
  return SayGaps(*findings) ? absl::UnavailableError("some ranks may not have got the signal")
                            : absl::OkStatus();
}

absl::Status Kill(const proto::Endpoint& daemon, const JobOptions& options) {
  const absl::StatusOr<uint32_t> job = ParseJob(options.job);
  if (!job.ok()) return job.status();
  v1::KillJobRequest request;
  request.set_job_id(*job);
  return proto::Call(daemon, request);
}

}  // namespace mpid::launcher
