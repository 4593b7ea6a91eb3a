#include "daemon/inspect/hang_watch.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "daemon/worker/tree/reports.h"
#include "diagnosis/explanation.h"
#include "diagnosis/verdict.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

using diagnosis::Verdict;
using std::chrono::seconds;

constexpr seconds kBetweenSnapshots(1);
// While ranks wait for storage, or for threads that may yet end.
constexpr seconds kBetweenChecks(2);
constexpr size_t kMostLines = 32;

v1::Report HangReport(const std::string& headline, const v1::Findings& waits,
                      const std::string& advice) {
  v1::Report report;
  report.set_hang_report(headline + "\n" +
                         diagnosis::Explain(diagnosis::WaitGraph(waits), kMostLines) + advice);
  return report;
}

std::string Advice(const std::string& job) {
  return absl::StrFormat(
      "The job keeps running. 'mpictl stacks %s' shows where, and 'mpictl kill %s' ends it.\n", job,
      job);
}

}  // namespace

void HangWatch::OnNodeStalled(uint32_t node) {
  stalled_nodes_.insert(node);
  has_news_ = true;
  if (!looking_) LookAfter(kBetweenSnapshots);
}

void HangWatch::Stop() {
  stopped_ = true;
  timer_.reset();
}

void HangWatch::LookAfter(Clock::duration pause) {
  if (stopped_ || std::ssize(stalled_nodes_) < scene_.job.spec().nodes_size()) return;
  const Clock::duration left = std::max(last_look_ + pause - Clock::now(), Clock::duration());
  timer_ =
      scene_.loop.After(std::chrono::ceil<std::chrono::milliseconds>(left), [this] { Look(); });
}

void HangWatch::Look() {
  stalled_nodes_.clear();
  has_news_ = false;
  looking_ = true;
  v1::Question question;
  question.set_topic(v1::TOPIC_WAITS);
  queries_.Examine(question, std::nullopt,
                   [this](const v1::Findings& waits) { OnSnapshot(waits); });
}

void HangWatch::OnSnapshot(const v1::Findings& waits) {
  looking_ = false;
  last_look_ = Clock::now();
  if (stopped_) return;
  for (const v1::NodeFindings& node : waits.nodes()) {
    if (diagnosis::IsStalled(node)) stalled_nodes_.insert(node.node());
  }
  const Verdict verdict = diagnosis::Judge(waits);
  std::optional<Clock::duration> pause;
  if (verdict == Verdict::kUnsettled) {
    pause = kBetweenChecks;
  } else if (verdict == Verdict::kDeadlock || verdict == Verdict::kSuspected) {
    pause = OnStandstill(waits, verdict == Verdict::kDeadlock);
  }
  if (has_news_) pause = kBetweenSnapshots;
  if (pause) LookAfter(*pause);
}

std::optional<HangWatch::Clock::duration> HangWatch::OnStandstill(const v1::Findings& waits,
                                                                  bool certain) {
  const uint64_t motion = diagnosis::MotionOf(waits);
  if (!standstill_ || standstill_->motion != motion) {
    standstill_ = {motion, last_look_};
    return kBetweenSnapshots;
  }
  if (certain) {
    if (!std::exchange(standstill_->reported, true)) ReportDeadlock(waits);
    return std::nullopt;
  }
  // A program whose threads compute for that long would draw a report in every round.
  if (has_suspected_) return std::nullopt;
  const Clock::duration left =
      standstill_->since + seconds(scene_.job.spec().settings().suspect_seconds()) - last_look_;
  if (left > Clock::duration()) return std::min<Clock::duration>(left, kBetweenChecks);
  ReportSuspicion(waits);
  return std::nullopt;
}

void HangWatch::ReportDeadlock(const v1::Findings& waits) {
  const std::string job = proto::JobName(scene_.job.spec().id());
  const bool aborts = scene_.job.spec().settings().on_deadlock() == v1::ON_DEADLOCK_ABORT;
  ++deadlocks_;
  scene_.report(HangReport(
      absl::StrFormat("deadlock in job %s: every rank waits, and nothing is in flight", job), waits,
      aborts ? "" : Advice(job)));
  if (!aborts) return;
  scene_.report(Failure("the job was ended because of its deadlock"));
}

void HangWatch::ReportSuspicion(const v1::Findings& waits) {
  const std::string job = proto::JobName(scene_.job.spec().id());
  has_suspected_ = true;
  scene_.report(HangReport(
      absl::StrFormat("suspected hang in job %s: every rank has waited for %d s, but some have "
                      "other threads",
                      job, scene_.job.spec().settings().suspect_seconds()),
      waits, Advice(job)));
}

}  // namespace mpid::daemon
