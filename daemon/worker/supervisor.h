// Takes one node's share of a job from start to end. It joins the parts: the ranks, the data plane,
// the tree of workers, mpid, and on the first node the coordinator.
#pragma once

#include <memory>
#include <optional>

#include "daemon/data_plane/data_plane.h"
#include "daemon/worker/coordinator.h"
#include "daemon/worker/daemon_link.h"
#include "daemon/worker/event_loop.h"
#include "daemon/worker/job_tree.h"
#include "daemon/worker/local_ranks.h"

namespace mpid::daemon {

class Supervisor {
 public:
  // `socket` leads to the launcher or the worker above; for a `singleton`, to the only rank.
  Supervisor(v1::Assignment job, shm::UniqueFd socket, bool singleton);

  // Returns when no process of the job is left on this node. Exit then, without destroying this:
  // after a failure, the data plane's peers may be gone.
  void Run();

 private:
  enum class Phase {
    kRunning,
    kIdle,  // This node's ranks have ended, and the data plane still serves the others.
    kDone,  // The job is over here. The workers below may still have things to say.
    kSaidGoodbye,
  };

  void WatchSignals();
  absl::Status Start();
  absl::Status StartDataPlane();
  void Report(const v1::Report& report);
  void Obey(const v1::Order& order);
  void Stop(bool at_once);
  void OnSignal();
  void OnChildLost(uint32_t node);
  void Advance();
  v1::NodeStatus Status() const;

  const v1::Assignment job_;
  const bool singleton_;
  EventLoop loop_;
  shm::UniqueFd signals_;
  Subscription signal_watch_;
  std::optional<Coordinator> coordinator_;
  LocalRanks ranks_;
  JobTree tree_;
  DaemonLink daemon_;
  std::unique_ptr<DataPlane> data_plane_;

  Phase phase_ = Phase::kRunning;
  bool finishing_ = false;
  bool stopping_ = false;
  Subscription children_patience_;
};

}  // namespace mpid::daemon
