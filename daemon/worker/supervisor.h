// Takes one node's share of a job from start to end. It joins the parts: the ranks, the data plane,
// the tree of workers, mpid, and on the first node the coordinator.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/data_plane/data_plane.h"
#include "daemon/inspect/inspector.h"
#include "daemon/inspect/tracer.h"
#include "daemon/worker/daemon_link.h"
#include "daemon/worker/dynamic/dynamics.h"
#include "daemon/worker/faults/faults.h"
#include "daemon/worker/launch/local_ranks.h"
#include "daemon/worker/launch/remote_shells.h"
#include "daemon/worker/stdio/direct_output.h"
#include "daemon/worker/tree/coordinator.h"
#include "daemon/worker/tree/job_tree.h"
#include "os/event_loop.h"

namespace mpid::daemon {

class Supervisor {
 public:
  struct Sockets {
    Connection parent;  // To the launcher or the worker above, if there is one.
    // These are for ranks that run already: to each of them, and where the workers below will call.
    std::vector<shm::UniqueFd> ranks;
    TreeListener children;
  };

  Supervisor(v1::Assignment job, Sockets sockets);

  // Returns when no process of the job is left on this node. Exit then, without destroying this:
  // after a failure, the data plane's peers may be gone.
  void Run();

 private:
  enum class Phase {
    kStartingChildren,
    kRunning,
    kIdle,  // This node's ranks have ended, and the data plane still serves the others.
    kDone,  // The job is over here. The workers below may still have things to say.
    kSaidGoodbye,
  };

  void WatchSignals();
  absl::Status Start();
  absl::Status StartChildren();
  // Unless that has been done.
  void StartOwnShare();
  absl::Status StartDataPlane();
  void ReportAddresses();
  void AddTcp();
  void OnLinkUsed(uint32_t lane, uint32_t node, const std::string& means);
  void SetAddresses(const v1::DataAddresses& addresses);
  void Report(const v1::Report& report);
  void Obey(const v1::Order& order);
  void Stop(bool at_once);
  void OnSignal();
  void OnOtherJobLost(uint32_t job, const std::string& cause);
  Scene MakeScene();
  void HearDaemon(const v1::DaemonMessage& message);
  void BidFarewell(const v1::NodeStatus& status);
  void KillLeftovers();
  void Advance();
  v1::NodeStatus Status() const;

  const v1::Assignment job_;
  const bool starts_ranks_;
  // The nodes that have ranks, in the order of their first: the data plane knows no others.
  const std::vector<uint32_t> data_nodes_;
  os::EventLoop loop_;
  shm::UniqueFd signals_;
  os::Subscription signal_watch_;
  std::optional<Coordinator> coordinator_;
  std::optional<DirectOutput> direct_output_;
  Inspector inspector_;
  Dynamics dynamics_;
  LocalRanks ranks_;
  JobTree tree_;
  Faults faults_;
  DaemonLink daemon_;
  RemoteShells shells_;
  Tracer tracer_;
  std::unique_ptr<DataPlane> data_plane_;

  std::set<uint32_t> placed_lanes_;

  Phase phase_ = Phase::kStartingChildren;
  bool finishing_ = false;
  bool stopping_ = false;
  std::optional<v1::Outcome> imposed_outcome_;  // By the launcher, or by its going away.
  os::Subscription children_patience_;
};

}  // namespace mpid::daemon
