#include "daemon/worker/survey.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::seconds kPatience(2);

}  // namespace

void Survey::Start() {
  answers_.clear();
  if (job_.spec().launch() == v1::LAUNCH_DAEMONS || job_.spec().nodes_size() == 1) return Finish();
  patience_ = loop_.After(kPatience, [this] { Finish(); });
  v1::Report report;
  report.mutable_relay()->set_survey(job_.node());
  events_.report(report);
}

void Survey::Obey(const v1::Order& order) {
  if (order.has_survey() && order.survey() != job_.node()) {
    v1::Report report;
    report.mutable_relay()->set_node(order.survey());
    *report.mutable_relay()->mutable_surveyed() = events_.own_status();
    events_.report(report);
  } else if (order.has_surveyed() && patience_) {
    answers_[order.surveyed().node()] = order.surveyed();
    if (std::ssize(answers_) + 1 == job_.spec().nodes_size()) Finish();
  }
}

void Survey::Finish() {
  patience_.reset();
  v1::NodeStatus status = events_.own_status();
  for (auto& [node, answer] : answers_) *status.add_others() = std::move(answer);
  answers_.clear();
  events_.on_done(status);
}

}  // namespace mpid::daemon
