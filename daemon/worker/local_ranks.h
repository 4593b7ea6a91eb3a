// The ranks on this node, as a group: starts them, signals them, and knows when all have ended.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>

#include "absl/status/status.h"
#include "daemon/worker/attach_server.h"
#include "daemon/worker/cores.h"
#include "daemon/worker/rank.h"
#include "daemon/worker/rank_output.h"

namespace mpid::daemon {

class LocalRanks {
 public:
  LocalRanks(EventLoop& loop, const v1::Assignment& job,
             const std::function<void(const v1::Report&)>& report);

  // A rank that does not start is reported as a failure, and leaves the later ones unstarted.
  absl::Status Start();
  // Instead of starting: the only rank is already there, at the other end of `socket`.
  void Adopt(shm::UniqueFd socket);
  // Lets ranks attach.
  void Serve(DataPlane* data_plane) { host_.data_plane = data_plane; }

  void ReapChildren();
  void Signal(int signal);
  // Asks the ranks to end, and kills those that do not.
  void Stop(bool at_once);
  // Whether the ranks have ended and their output is passed on. Ask after every event.
  bool Settle();

  const Placement& placement() const { return placement_; }
  RankOutput& output() { return output_; }
  void AddStatus(v1::NodeStatus& status) const;

 private:
  void OnCaller(uint32_t rank, shm::UniqueFd socket);

  const v1::Assignment& job_;
  const v1::Node& node_;
  RankHost host_;
  Placement placement_;
  RankOutput output_;
  AttachServer attach_server_;
  std::deque<Rank> ranks_;
  std::map<pid_t, Rank*> rank_of_child_;
  bool any_attached_ = false;
  bool asked_to_end_ = false;
  bool stopping_ = false;
  Subscription kill_timer_;
  Subscription output_patience_;
};

// The report that the worker on `job`'s node cannot go on.
v1::Report WorkerFailure(const v1::Assignment& job, absl::string_view cause);

}  // namespace mpid::daemon
