#include "daemon/service/job_table.h"

#include <chrono>
#include <system_error>
#include <thread>

#include "daemon/service/launch.h"
#include "proto/job_spec.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::seconds kPatience(3);

}  // namespace

void Worker::Serve() {
  if (Register()) {
    const std::string job = proto::JobName(registration_.spec().id());
    spdlog::info("job {} is on this node", job);
    for (v1::WorkerMessage message; channel_.Receive(message);) {
      if (message.has_status()) {
        const std::lock_guard lock(mutex_);
        last_answer_ = message.status();
        ++answers_;
        changed_.notify_all();
      } else if (message.has_start_workers()) {
        StartOthers(message.start_workers());
      }
    }
    spdlog::info("job {} has left this node", job);
  }
  const std::lock_guard lock(mutex_);
  gone_ = true;
  changed_.notify_all();
}

bool Worker::Register() {
  v1::WorkerMessage message;
  if (!channel_.Receive(message)) return false;
  const v1::Registration& registration = message.registration();
  if (registration.protocol_version() != proto::kProtocolVersion ||
      registration.node() >= static_cast<uint32_t>(registration.spec().nodes_size())) {
    spdlog::warn("refused a worker that speaks protocol {}, not {}",
                 registration.protocol_version(), proto::kProtocolVersion);
    return false;
  }
  v1::DaemonMessage answer;
  answer.mutable_welcome();
  channel_.Send(answer);
  const std::lock_guard lock(mutex_);
  registration_ = registration;
  registered_ = true;
  changed_.notify_all();
  return true;
}

void Worker::StartOthers(const v1::StartWorkers& request) {
  v1::DaemonMessage answer;
  answer.mutable_workers_started()->set_error(std::string(StartOnOtherNodes(request).message()));
  channel_.Send(answer);
}

const v1::Registration* Worker::AwaitRegistration() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kPatience, [this] { return registered_ || gone_; });
  return registered_ && !gone_ ? &registration_ : nullptr;
}

absl::StatusOr<v1::NodeStatus> Worker::Inspect() {
  std::unique_lock lock(mutex_);
  // A worker that is stopped reads nothing, so callers share one question and never fill its link.
  if (questions_ == answers_) {
    ++questions_;
    v1::DaemonMessage question;
    question.mutable_inspect();
    channel_.Send(question);
  }
  const uint64_t awaited = questions_;
  changed_.wait_for(lock, kPatience, [&] { return answers_ >= awaited || gone_; });
  if (gone_) return absl::NotFoundError("the job has ended on this node");
  if (answers_ < awaited) return absl::DeadlineExceededError("the job's worker does not answer");
  v1::NodeStatus status = last_answer_;
  status.set_daemon_pid(getpid());
  return status;
}

void JobTable::Add(shm::UniqueFd socket) {
  const std::lock_guard lock(mutex_);
  const auto entry = workers_.insert(workers_.end(), std::make_shared<Worker>(std::move(socket)));
  try {
    std::thread([this, entry] {
      (*entry)->Serve();
      {
        const std::lock_guard lock(mutex_);
        workers_.erase(entry);
      }
      on_removed_();
    }).detach();
  } catch (const std::system_error& error) {
    spdlog::error("cannot serve a worker, which will call again: {}", error.what());
    workers_.erase(entry);
  }
}

std::vector<std::shared_ptr<Worker>> JobTable::workers() const {
  const std::lock_guard lock(mutex_);
  return {workers_.begin(), workers_.end()};
}

bool JobTable::empty() const {
  const std::lock_guard lock(mutex_);
  return workers_.empty();
}

}  // namespace mpid::daemon
