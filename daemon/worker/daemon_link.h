// A worker's link to its node's mpid. The job does not depend on it: when mpid is not there, or
// goes away, the worker starts another, or waits for the service to return, and registers again.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/worker/tree/link.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class DaemonLink {
 public:
  struct Events {
    std::function<void()> on_inspect;  // To be followed by Answer.
    std::function<void(const std::string&)> on_warning;
    std::function<void(const std::string&)> on_failure;
    std::function<void(const v1::DaemonMessage&)> on_message;  // Of any kind, after the others.
  };

  DaemonLink(os::EventLoop& loop, const v1::Assignment& job, Events events);

  // Whether the node takes new jobs. This does not wait for mpid.
  absl::Status CheckAdmitted() const;
  // Registers the job. mpid is then asked to start the workers in `request`, if it names any.
  void Open(v1::StartWorkers request);
  void Answer(const v1::NodeStatus& status);
  // It is lost if mpid is not there.
  void Send(const v1::WorkerMessage& message) { link_.Send(message); }
  // Takes the job off mpid's table, for good.
  void Close();

  // The last mpid that this worker started, which is no part of the job; or 0.
  pid_t started_daemon() const { return started_daemon_; }

 private:
  absl::StatusOr<shm::UniqueFd> Reach();
  void Connect();
  void OnMessage(const v1::DaemonMessage& message);
  void Retry(const absl::Status& cause);

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  const std::string address_;
  Events events_;
  Link link_;
  pid_t started_daemon_ = 0;
  int failures_ = 0;     // Since mpid last answered.
  std::string refusal_;  // Why mpid is about to close the link.
  os::Subscription retry_timer_;
  std::optional<v1::StartWorkers> unheard_request_;
  bool awaiting_start_ = false;
};

}  // namespace mpid::daemon
