// Starts the workers below this one where no daemon can: by ssh, or by srun in a Slurm allocation.
//
// The command line is the worker's path and one flag. The job, with its secret and its arguments,
// is the command's standard input. The new worker calls back on the job's own link, so the command
// carries nothing else but diagnostics.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/worker/launch/rank_process.h"
#include "os/event_loop.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

inline constexpr char kRemoteFlag[] = "--remote";

// The other end: reads this node's share of the job from `input`, and takes on its environment.
absl::StatusOr<v1::Assignment> ReadRemoteAssignment(int input);

class RemoteShells {
 public:
  struct Events {
    std::function<bool(uint32_t node)> has_called;
    std::function<void(const std::string&)> on_start_failed;
    std::function<void(const std::string&)> on_warning;
  };

  RemoteShells(os::EventLoop& loop, const v1::JobSpec& spec, Events events)
      : loop_(loop), spec_(spec), events_(std::move(events)) {}

  absl::Status Start(const v1::StartWorkers& request);
  // The job is failing, so whatever the commands say from now on is a consequence.
  void Silence() { silent_ = true; }
  // Gives the commands a moment to see their workers end, so that Slurm finds its steps complete.
  // They are killed when this process exits.
  void AwaitEnd();
  std::vector<pid_t> processes() const;

 private:
  struct Shell {
    std::vector<uint32_t> nodes;
    pid_t pid = 0;
    std::optional<KillSwitch> kill_switch;
    shm::UniqueFd output;  // Open while it runs.
    std::string said;
    os::Subscription watch;
    os::Subscription patience;
  };

  absl::Status Run(const v1::StartWorkers& request);
  void Read(Shell& shell);
  // The names of those that have not called, between commas.
  std::string MissingNodes(const Shell& shell) const;
  void FailIfMissing(const Shell& shell, const std::string& what);

  os::EventLoop& loop_;
  const v1::JobSpec& spec_;
  Events events_;
  std::list<Shell> shells_;
  bool silent_ = false;
};

}  // namespace mpid::daemon
