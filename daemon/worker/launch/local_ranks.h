// One world's ranks on this node, as a group: starts them, signals them, and knows when all have
// ended.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/worker/binding/placement.h"
#include "daemon/worker/launch/attach_server.h"
#include "daemon/worker/launch/foreign_mpi.h"
#include "daemon/worker/launch/rank.h"
#include "daemon/worker/stdio/rank_input.h"
#include "daemon/worker/stdio/rank_output.h"

namespace mpid::daemon {

class LocalRanks {
 public:
  LocalRanks(os::EventLoop& loop, const v1::Assignment& job,
             const std::function<void(const v1::Report&)>& report, RankCalls calls);

  // A rank that does not start is reported as a failure, and leaves the later ones unstarted.
  absl::Status Start();
  // Instead of starting: the ranks are already there, at the other ends of `sockets`.
  void Adopt(std::vector<shm::UniqueFd> sockets);
  // Lets ranks attach.
  void Serve(DataPlane* data_plane) { host_.data_plane = data_plane; }
  // Between these two, ranks that attach are kept waiting.
  void HoldCallers() { held_callers_.emplace(); }
  void AdmitCallers();

  // Of the worker, and not yet reaped. It need not be one of these ranks.
  void OnChildEnded(const siginfo_t& how);
  void Signal(int signal);
  // Asks the ranks to end, and kills those that do not.
  void Stop(bool at_once);
  // Whether the ranks have ended and their output is passed on. Ask after every event.
  bool Settle();

  const absl::StatusOr<NodeProfile>& profile() const { return profile_; }
  std::deque<Rank>& ranks() { return ranks_; }
  RankOutput& output() { return output_; }
  RankInput& input() { return input_; }
  // Those that any rank was bound to here.
  Cpus BoundCpus() const;
  void AddStatus(v1::NodeStatus& status) const;

 private:
  // Returns false, and reports why, if it does not start.
  absl::StatusOr<bool> StartOne(int index, int launchers_folder);
  absl::Status EnterFolder(const v1::ProgramContext& program, int launchers_folder) const;
  shm::UniqueFd InputOf(uint32_t rank);
  Rank& RankNumbered(uint32_t number);
  void OnCaller(uint32_t rank, shm::UniqueFd socket);
  void OnForeignMpi(pid_t process, const std::string& what);

  const v1::Assignment& job_;
  const v1::Node& node_;
  RankHost host_;
  Placement placement_;
  absl::StatusOr<NodeProfile> profile_;
  RankOutput output_;
  RankInput input_;
  ForeignMpiTrap trap_;
  AttachServer attach_server_;
  std::deque<Rank> ranks_;
  std::map<pid_t, Rank*> rank_of_child_;
  std::optional<std::vector<std::pair<uint32_t, shm::UniqueFd>>> held_callers_;
  pid_t tracer_ = getpid();  // As in proto::AttachReply.
  bool any_attached_ = false;
  bool asked_to_end_ = false;
  bool stopping_ = false;
  os::Subscription kill_timer_;
  os::Subscription output_patience_;
};

// For each rank, the place of its node among `data_nodes`.
std::vector<uint32_t> NodeOfEachRank(const v1::JobSpec& spec,
                                     const std::vector<uint32_t>& data_nodes);

// Raises this process's limit on open files, or says that `ranks` do not fit under it.
absl::Status MakeRoomForDescriptors(uint32_t ranks);

}  // namespace mpid::daemon
