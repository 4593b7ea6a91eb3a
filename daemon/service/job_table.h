// mpid's table of jobs. It is nothing but the workers that are connected: a job is listed for as
// long as its worker's link lasts, so a new mpid has the whole table once they have called again.
//
// Any user may connect and say anything. Whose job it is comes from the kernel.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/service/access.h"
#include "daemon/service/config.h"
#include "daemon/service/history.h"
#include "proto/channel.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class JobTable;

// One connected worker. Any thread may use it.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(shm::UniqueFd socket, const Config& config, RateLimit& rate, History& history);

  // Handles its messages until its link ends. It may ask about the other `jobs`.
  void Serve(const JobTable& jobs);
  // Tells it why it is not served.
  void Refuse(const absl::Status& reason);

  uid_t uid() const { return uid_; }
  // Null if it does not register in time, or is gone.
  const v1::Registration* AwaitRegistration();
  // Asks it for its node's status. Fails with kNotFound if it is gone.
  absl::StatusOr<v1::NodeStatus> Inspect();
  // Has it put `question` to all of its job's workers. Fails likewise.
  absl::StatusOr<v1::Findings> Examine(const v1::Question& question);
  // Asks a first worker for its names or for a port. Fails likewise.
  absl::StatusOr<v1::DynamicAnswer> Ask(v1::Query query);
  // Asks it to end its job. If it has not left in time, it is killed, and its ranks with it.
  absl::Status Kill(const std::string& cause);

 private:
  using Clock = std::chrono::steady_clock;

  // Questions that the worker answers in any order.
  template <typename Answer>
  struct Exchange {
    uint64_t asked = 0;
    uint64_t answered = 0;
    std::map<uint64_t, std::optional<Answer>> awaited;  // By id.
  };

  // `phrase` makes the question that has the given id.
  template <typename Answer, typename Phrase>
  absl::StatusOr<Answer> Put(Exchange<Answer>& exchange, Clock::duration patience, Phrase phrase);
  template <typename Answer>
  void Take(Exchange<Answer>& exchange, Answer answer);
  bool Register();
  void StartOthers(v1::StartWorkers request);
  void OnQuery(const JobTable& jobs, const v1::Query& query);
  // Null if the link broke.
  void RememberEnd(const v1::Farewell* farewell);

  const Config& config_;
  RateLimit& rate_;
  History& history_;
  proto::Channel channel_;
  const uid_t uid_;
  const shm::UniqueFd process_;
  const Clock::time_point connected_ = Clock::now();
  v1::Registration registration_;  // Constant once `registered_`.

  std::mutex mutex_;
  std::condition_variable changed_;
  bool registered_ = false;
  bool gone_ = false;
  uint64_t questions_ = 0;
  uint64_t answers_ = 0;
  v1::NodeStatus last_answer_;
  Sums counted_;
  Exchange<v1::JobReply> job_queries_;
  Exchange<v1::DynamicAnswer> queries_;
  bool answering_ = false;  // A query of its own.
  std::string killed_for_;
};

using Workers = std::vector<std::shared_ptr<Worker>>;

class JobTable {
 public:
  // `on_removed` is called, on another thread, after a worker has left.
  JobTable(const Config& config, RateLimit& rate, std::function<void()> on_removed)
      : config_(config), rate_(rate), on_removed_(std::move(on_removed)) {}

  // Serves the worker on a thread of its own.
  void Add(shm::UniqueFd socket);
  absl::Status CheckRoomFor(uid_t user) const;
  // Those that `caller` may handle, in the order in which they came.
  Workers WorkersFor(const Caller& caller) const;
  Workers WorkersOf(uint32_t job_id, const Caller& caller) const;
  bool empty() const;
  const History& history() const { return history_; }

 private:
  const Config& config_;
  RateLimit& rate_;
  std::function<void()> on_removed_;
  History history_;
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<Worker>> workers_;
};

}  // namespace mpid::daemon
