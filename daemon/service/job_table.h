// mpid's table of jobs. It is nothing but the workers that are connected: a job is listed for as
// long as its worker's link lasts, so a new mpid has the whole table once they have called again.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/channel.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

// One connected worker. Any thread may use it.
class Worker {
 public:
  explicit Worker(shm::UniqueFd socket) : channel_(std::move(socket)) {}

  // Handles its messages until its link ends.
  void Serve();

  // Null if it does not register in time, or is gone.
  const v1::Registration* AwaitRegistration();
  // Asks it for its node's status. Fails with kNotFound if it is gone.
  absl::StatusOr<v1::NodeStatus> Inspect();

 private:
  bool Register();
  void StartOthers(const v1::StartWorkers& request);

  proto::Channel channel_;
  v1::Registration registration_;  // Constant once `registered_`.

  std::mutex mutex_;
  std::condition_variable changed_;
  bool registered_ = false;
  bool gone_ = false;
  uint64_t questions_ = 0;
  uint64_t answers_ = 0;
  v1::NodeStatus last_answer_;
};

class JobTable {
 public:
  // `on_removed` is called, on another thread, after a worker has left.
  explicit JobTable(std::function<void()> on_removed) : on_removed_(std::move(on_removed)) {}

  // Serves the worker on a thread of its own.
  void Add(shm::UniqueFd socket);
  // In the order in which they came.
  std::vector<std::shared_ptr<Worker>> workers() const;
  bool empty() const;

 private:
  std::function<void()> on_removed_;
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<Worker>> workers_;
};

}  // namespace mpid::daemon
