// The reports that many parts of a worker make.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "proto/job_spec.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

inline v1::Report Warning(const std::string& text) {
  v1::Report report;
  report.set_warning(text);
  return report;
}

// It ends the job with status 1.
inline v1::Report Failure(const std::string& cause) {
  v1::Report report;
  report.mutable_failure()->set_exit_status(1);
  report.mutable_failure()->set_cause(cause);
  return report;
}

// The worker on `job`'s node cannot go on.
inline v1::Report WorkerFailure(const v1::Assignment& job, absl::string_view cause) {
  const std::string& host = job.spec().nodes(static_cast<int>(job.node())).name();
  return Failure(absl::StrCat("on ", proto::Printable(host), ": ", cause));
}

}  // namespace mpid::daemon
