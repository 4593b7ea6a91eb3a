#include "daemon/service/job_table.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "daemon/service/calls.h"
#include "daemon/service/launch.h"
#include "diagnosis/question.h"
#include "os/unix_socket.h"
#include "proto/job_spec.h"
#include "spdlog/spdlog.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::seconds kPatience(3);

// The process that connected may be gone and its number reused, so root keeps a hold only on one
// of the same user.
shm::UniqueFd ProcessOf(const ucred& peer) {
  shm::UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, peer.pid, 0)));
  struct stat status {};
  if (stat(absl::StrCat("/proc/", peer.pid).c_str(), &status) != 0 || status.st_uid != peer.uid) {
    process.reset();
  }
  return process;
}

}  // namespace

Worker::Worker(shm::UniqueFd socket, const Config& config, RateLimit& rate, History& history)
    : config_(config),
      rate_(rate),
      history_(history),
      channel_(std::move(socket)),
      uid_(os::PeerOf(channel_.socket()).uid),
      process_(ProcessOf(os::PeerOf(channel_.socket()))) {
  // One that reads nothing must not hold up an administrator's call.
  const timeval patience{.tv_sec = kPatience.count()};
  setsockopt(channel_.socket(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

void Worker::Serve(const JobTable& jobs) {
  if (Register()) {
    const std::string job = proto::JobName(registration_.spec().id());
    spdlog::info("job {} of {} is on this node", job, UserName(uid_));
    history_.CountStart();
    std::optional<v1::Farewell> farewell;
    for (v1::WorkerMessage message; ReceiveAtMost(kMaxJobBytes, channel_.socket(), message);) {
      if (message.has_job_reply()) {
        Take(job_queries_, std::move(*message.mutable_job_reply()));
      } else if (message.has_answer()) {
        Take(queries_, std::move(*message.mutable_answer()));
      } else if (message.has_query()) {
        OnQuery(jobs, message.query());
      } else if (message.has_farewell()) {
        farewell = std::move(*message.mutable_farewell());
        history_.Count(farewell->status(), counted_);
      } else if (message.has_status()) {
        history_.Count(message.status(), counted_);
        const std::lock_guard lock(mutex_);
        last_answer_ = message.status();
        answers_ = questions_;
        changed_.notify_all();
      } else if (message.has_start_workers()) {
        StartOthers(std::move(*message.mutable_start_workers()));
      }
    }
    if (registration_.node() == 0) RememberEnd(farewell ? &*farewell : nullptr);
    spdlog::info("job {} has left this node", job);
  }
  const std::lock_guard lock(mutex_);
  gone_ = true;
  changed_.notify_all();
}

void Worker::RememberEnd(const v1::Farewell* farewell) {
  v1::FinishedJob end;
  end.set_ended_unix_milliseconds(absl::ToUnixMillis(absl::Now()));
  end.set_milliseconds((Clock::now() - connected_) / std::chrono::milliseconds(1));
  if (farewell == nullptr) {
    const std::lock_guard lock(mutex_);
    end.set_exit_status(1);
    end.add_causes(killed_for_.empty() ? "its first worker was lost" : killed_for_);
  } else if (farewell->has_outcome()) {
    end.set_exit_status(farewell->outcome().exit_status());
    *end.mutable_causes() = farewell->outcome().causes();
  }
  history_.Add(registration_.spec(), std::move(end));
}

void Worker::Refuse(const absl::Status& reason) {
  v1::DaemonMessage answer;
  answer.set_refusal(std::string(reason.message()));
  channel_.Send(answer);
  // Refusals must not be a way to fill the log.
  if (rate_.Charge(uid_).ok()) spdlog::warn("refused a job of user {}: {}", uid_, answer.refusal());
}

bool Worker::Register() {
  v1::WorkerMessage message;
  if (!ReceiveAtMost(kMaxJobBytes, channel_.socket(), message)) {
    if (errno == EMSGSIZE) {
      Refuse(absl::ResourceExhaustedError(
          absl::StrCat("mpid takes jobs that are described in ", kMaxJobBytes >> 20, " MiB")));
    }
    return false;
  }
  v1::Registration& registration = *message.mutable_registration();
  registration.mutable_spec()->set_uid(uid_);
  v1::Assignment job;
  job.set_protocol_version(registration.protocol_version());
  *job.mutable_spec() = registration.spec();
  job.set_node(registration.node());
  if (const absl::Status valid = proto::Validate(job); !valid.ok()) {
    Refuse(valid);
    return false;
  }
  v1::DaemonMessage answer;
  answer.mutable_welcome();
  channel_.Send(answer);
  const std::lock_guard lock(mutex_);
  registration_ = std::move(registration);
  registered_ = true;
  changed_.notify_all();
  return true;
}

void Worker::StartOthers(v1::StartWorkers request) {
  // The other daemons take this one's word for whose job it is.
  request.mutable_assignment()->mutable_spec()->set_uid(uid_);
  absl::Status started = rate_.Charge(uid_);
  if (started.ok()) started = StartOnOtherNodes(request, config_);
  v1::DaemonMessage answer;
  answer.mutable_workers_started()->set_error(std::string(started.message()));
  channel_.Send(answer);
}

const v1::Registration* Worker::AwaitRegistration() {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, connected_ + kPatience, [this] { return registered_ || gone_; });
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

template <typename Answer, typename Phrase>
absl::StatusOr<Answer> Worker::Put(Exchange<Answer>& exchange, Clock::duration patience,
                                   Phrase phrase) {
  // As in Inspect, the link of a worker that is stopped must not fill.
  constexpr uint64_t kMostUnanswered = 16;
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, kPatience, [&] {
        return exchange.asked < exchange.answered + kMostUnanswered || gone_;
      })) {
    return absl::ResourceExhaustedError("the job's worker has too many questions to answer");
  }
  channel_.Send(phrase(++exchange.asked));
  const auto entry = exchange.awaited.try_emplace(exchange.asked).first;
  changed_.wait_for(lock, patience, [&] { return entry->second || gone_; });
  std::optional<Answer> answer = std::move(exchange.awaited.extract(entry).mapped());
  if (answer) return *std::move(answer);
  return gone_ ? absl::NotFoundError("the job has ended")
               : absl::DeadlineExceededError("the job's worker does not answer");
}

template <typename Answer>
void Worker::Take(Exchange<Answer>& exchange, Answer answer) {
  const std::lock_guard lock(mutex_);
  ++exchange.answered;
  const auto entry = exchange.awaited.find(answer.id());
  if (entry != exchange.awaited.end()) entry->second = std::move(answer);
  changed_.notify_all();
}

absl::StatusOr<v1::Findings> Worker::Examine(const v1::Question& question) {
  absl::StatusOr<v1::JobReply> reply =
      Put(job_queries_, diagnosis::TimeAllowedFor(question) + kPatience, [&question](uint64_t id) {
        v1::DaemonMessage message;
        message.mutable_job_query()->set_id(id);
        *message.mutable_job_query()->mutable_question() = question;
        return message;
      });
  if (!reply.ok()) return reply.status();
  if (!reply->error().empty()) return absl::ResourceExhaustedError(reply->error());
  return std::move(*reply->mutable_findings());
}

absl::StatusOr<v1::DynamicAnswer> Worker::Ask(v1::Query query) {
  // For a port it may have to load UCX.
  return Put(queries_, query.has_port() ? 3 * kPatience : kPatience, [&query](uint64_t id) {
    v1::DaemonMessage message;
    query.set_id(id);
    *message.mutable_query() = std::move(query);
    return message;
  });
}

// On a thread of its own, because this worker may be among those that have to be asked.
void Worker::OnQuery(const JobTable& jobs, const v1::Query& query) {
  const std::lock_guard lock(mutex_);
  if (answering_) return;  // It repeats one after a welcome.
  const auto answer = [self = shared_from_this(), &jobs, query] {
    // A program that polls for a name is slowed, and not refused.
    for (int tries = 0; !self->rate_.Charge(self->uid_).ok() && tries < 1000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    v1::DaemonMessage message;
    *message.mutable_answer() = AnswerJob(self->config_, jobs, self->registration_.spec(), query);
    message.mutable_answer()->set_id(query.id());
    const std::lock_guard lock(self->mutex_);
    self->answering_ = false;
    self->channel_.Send(message);
  };
  try {
    std::thread(answer).detach();
    answering_ = true;
  } catch (const std::system_error& error) {
    spdlog::error("cannot answer a worker: {}", error.what());
  }
}

absl::Status Worker::Kill(const std::string& cause) {
  v1::DaemonMessage order;
  order.set_kill(cause);
  channel_.Send(order);
  std::unique_lock lock(mutex_);
  killed_for_ = cause;
  if (changed_.wait_for(lock, kPatience, [this] { return gone_; })) return absl::OkStatus();
  if (syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0) == 0 || errno == ESRCH) {
    return absl::OkStatus();
  }
  return absl::InternalError("the job's worker does not answer, and cannot be killed");
}

void JobTable::Add(shm::UniqueFd socket) {
  auto worker = std::make_shared<Worker>(std::move(socket), config_, rate_, history_);
  if (const absl::Status room = CheckRoomFor(worker->uid()); !room.ok())
    return worker->Refuse(room);
  const std::lock_guard lock(mutex_);
  const auto entry = workers_.insert(workers_.end(), std::move(worker));
  try {
    std::thread([this, entry] {
      (*entry)->Serve(*this);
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

absl::Status JobTable::CheckRoomFor(uid_t user) const {
  if (!config_.service || WorkersFor({.uid = user}).size() < config_.max_jobs_per_user) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("mpid takes ", config_.max_jobs_per_user, " jobs of a user on this node"));
}

Workers JobTable::WorkersFor(const Caller& caller) const {
  const std::lock_guard lock(mutex_);
  Workers chosen;
  for (const std::shared_ptr<Worker>& worker : workers_) {
    if (caller.MayHandleJobsOf(worker->uid())) chosen.push_back(worker);
  }
  return chosen;
}

Workers JobTable::WorkersOf(uint32_t job_id, const Caller& caller) const {
  Workers workers = WorkersFor(caller);
  std::erase_if(workers, [job_id](const std::shared_ptr<Worker>& worker) {
    const v1::Registration* registration = worker->AwaitRegistration();
    return registration == nullptr || registration->spec().id() != job_id;
  });
  return workers;
}

bool JobTable::empty() const {
  const std::lock_guard lock(mutex_);
  return workers_.empty();
}

}  // namespace mpid::daemon
