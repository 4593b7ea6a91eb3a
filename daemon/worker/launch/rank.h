// One rank, from its start to its end, and the verdict on how it ended.
//
// A rank is up to two processes: the child that the worker started, and the member, which attached.
// They differ when a wrapper such as a shell script is in between. A singleton has no child,
// and nor has one of srun's tasks.
#pragma once

#include <sys/types.h>
#include <sys/wait.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/data_plane/data_plane.h"
#include "daemon/worker/launch/rank_process.h"
#include "os/event_loop.h"
#include "proto/attach.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

// Hears what bears on looking into the job.
class RankObserver {
 public:
  // A rank has slept for long, or ended.
  virtual void OnRankStill() = 0;
  // To be followed by Rank::AnswerReach.
  virtual void Reach(ops::ProcessId asker, const proto::Reach& reach) = 0;

 protected:
  ~RankObserver() = default;
};

// What ranks want of the worker for dynamic processes.
struct RankCalls {
  std::function<void(ops::ProcessId, std::vector<shm::UniqueFd>)> on_worker_request;
  std::function<void(ops::ProcessId, uint32_t world)> on_let_go;
  std::function<void(ops::ProcessId)> on_ended;  // Nothing touches its memory any more.
  RankObserver* observer = nullptr;
};

// What one world's ranks on a node share.
struct RankHost {
  os::EventLoop& loop;
  std::string name;
  std::function<void(const v1::Report&)> report;
  bool under_srun = false;
  uint32_t world = 0;
  uint32_t world_number = 0;
  RankCalls calls;
  DataPlane* data_plane = nullptr;  // Made while the ranks load.
  bool survives = false;            // The job goes on without a rank that fails.
};

class Rank {
 public:
  Rank(RankHost& host, uint32_t number) : host_(host), number_(number) {}

  // Returns false, and reports why, if the program does not start.
  bool Start(const RankCommand& command, const v1::JobContext& context);
  // Makes the caller on `socket` the member and sends it `reply`, or tells it why not.
  void Attach(shm::UniqueFd socket, proto::AttachReply reply);
  // The child has ended, and is not yet reaped.
  void OnChildEnded(const siginfo_t& how);
  void Signal(int signal) const;
  // Only the member, if there is one: a wrapper may not expect the signal.
  void SignalProgram(int signal) const;
  void AnswerReach(const proto::ReachReply& reply) const;
  void FailUnfinalized();

  ops::ProcessId process() const { return {host_.world, number_}; }
  uint32_t world_number() const { return host_.world_number; }
  // As messages call it: "3", or "1.3" in the first world that was spawned.
  std::string name() const;
  pid_t child() const { return child_; }
  bool running() const { return child_running_ || member_running_; }
  bool attached() const { return member_ != 0; }
  v1::RankStatus Status() const;

 private:
  absl::Status WatchMember(pid_t pid);
  void ReadPackets();
  // False if the rank is to be heard no more.
  bool Handle(const proto::RankPacket& packet, std::vector<shm::UniqueFd> files);
  void Answer(uint64_t number) const;
  void AdoptFile(std::vector<shm::UniqueFd> files, int number_in_rank) const;
  void OnMemberEnded();
  void LetGoOfMember();
  void Fail(int exit_status, const std::string& what, bool others_may_finish = false);
  // It has ended without finalizing, or was killed.
  void Lose(int exit_status, const std::string& what, bool exited);
  void PassOnBallot(const proto::RankPacket& packet) const;

  RankHost& host_;
  uint32_t number_;

  pid_t child_ = 0;
  bool child_running_ = false;
  std::optional<KillSwitch> group_switch_;

  pid_t member_ = 0;
  bool member_running_ = false;
  bool finalized_ = false;
  std::optional<v1::Report> loss_;        // It is reported once the member has ended.
  bool has_had_worker_requests_ = false;  // So processes of other worlds may depend on it.
  shm::UniqueFd socket_;
  os::Subscription socket_watch_;
  // These are for a member that is not the child.
  std::optional<KillSwitch> member_switch_;
  shm::UniqueFd member_pidfd_;
  os::Subscription member_watch_;
  os::Subscription wrapper_patience_;
};

void AddCounters(const NamedCounters& counters,
                 google::protobuf::RepeatedPtrField<v1::Counter>& field);

}  // namespace mpid::daemon
