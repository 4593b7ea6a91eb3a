// Starts a rank's process, and makes sure that nothing it starts outlives the worker.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/unix_socket.h"
#include "proto/v1/job.pb.h"

namespace mpid::daemon {

struct RankCommand {
  std::string program;  // From FindProgram.
  std::vector<char*> arguments;
  std::vector<char*> environment;
  std::array<int, 3> standard_streams;
  std::span<const uint32_t> cpus;  // Empty to leave it unbound.
  // If set, no other is inherited: by the time of a spawn, UCX has some that would be.
  std::optional<int> only_further_descriptor;
};

// The file that a shell would run for `name` with `folders` at the start of its PATH, or else one
// of that name in the current folder.
std::string FindProgram(const std::string& name, const std::string& folders);

// Starts the process in a group of its own, with the limits in `context`. Returns -1 and sets errno
// if it cannot, also when the program cannot be run.
pid_t StartRank(const RankCommand& command, const v1::JobContext& context);

// Sends SIGKILL when it is destroyed, and also when the worker dies in any way: the kernel does
// it, so the target needs no thread or handler, and a pid that has been reused is never hit.
class KillSwitch {
 public:
  // `target` is as for kill(2). Sets errno if it fails.
  static std::optional<KillSwitch> Arm(pid_t target);
  void Disarm();

 private:
  explicit KillSwitch(os::FdPair pipe) : pipe_(std::move(pipe)) {}

  os::FdPair pipe_;
};

// Reaps the children that have ended. Until `on_end` returns, the pid cannot be used again.
void ReapChildren(const std::function<void(const siginfo_t&)>& on_end);

// Kills and reaps every child of this process but those `spared`, and the orphans that come to it.
void KillChildren(const std::vector<pid_t>& spared);

}  // namespace mpid::daemon
