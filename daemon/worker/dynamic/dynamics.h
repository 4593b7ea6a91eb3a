// All that a worker does for dynamic processes, as its supervisor sees it: spawned worlds, ports,
// published names, and connections to other jobs. It does nothing until a rank asks.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/worker/dynamic/courier.h"
#include "daemon/worker/dynamic/directory.h"
#include "daemon/worker/dynamic/holds.h"
#include "daemon/worker/dynamic/ports.h"
#include "daemon/worker/dynamic/spawned_ranks.h"
#include "daemon/worker/dynamic/spawner.h"

namespace mpid::daemon {

class Dynamics {
 public:
  struct Events {
    std::function<void(const v1::Report&)> report;
    std::function<void(const v1::WorkerMessage&)> tell_daemon;
    // In the first worker: a spawned world has begun, or is over. The job lasts while there is one.
    std::function<void(bool begun)> keep_job;
    // Another job has failed while ranks here were connected to it.
    std::function<void(uint32_t job, const std::string& cause)> on_other_job_lost;
    RankObserver* observer = nullptr;  // Of the ranks of every world.
  };

  Dynamics(os::EventLoop& loop, const v1::Assignment& job, const std::vector<uint32_t>& data_nodes,
           Events events);

  // For the LocalRanks of every world.
  RankCalls calls();
  // Null when the job is over here.
  void Serve(DataPlane* data_plane);

  void Obey(const v1::DynamicOrder& order);
  void Hear(const v1::DaemonMessage& message);
  // `cause` is empty if it has ended in order.
  void OnOtherJobGone(uint32_t job, const std::string& cause);
  // In the first worker: the job goes on without `node`.
  void Lose(uint32_t node);

  SpawnedRanks& spawned() { return spawned_; }
  const SpawnedRanks& spawned() const { return spawned_; }
  // These are as for LocalRanks, and are for all that this worker has spawned.
  void Signal(int signal);
  void Stop(bool at_once);
  void SetPaused(bool paused);
  bool Settle();

 private:
  void Perform(const v1::Commission& commission);
  Spawner& spawner();

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  const Events events_;
  Courier courier_;
  SpawnedRanks spawned_;
  Directory directory_;
  std::optional<Spawner> spawner_;
  bool stopping_ = false;
  // These three are there while the data plane is.
  DataPlane* data_plane_ = nullptr;
  std::optional<Holds> holds_;
  std::optional<Ports> ports_;
};

}  // namespace mpid::daemon
