// Where an mpid listens, and how one is started there.
//
// An mpid has two sockets: its address serves gRPC, and a second one takes its workers' links.
// Whoever starts it binds both and hands them over. Binding decides between rival starters, and
// callers can connect at once, while the program is still loading.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "os/unix_socket.h"
#include "proto/v1/job.pb.h"

namespace mpid::proto {

// The mpid that is shared by this user's jobs in this batch allocation, in these namespaces, with
// this build and this MPID_INSTANCE.
std::string UserDaemonAddress(const v1::Settings& settings);

// The service is the mpid that root runs for all users. Only root can write to its folder.
inline constexpr char kServiceFolder[] = "/run/mpid";
inline constexpr char kServiceAddress[] = "/run/mpid/api.sock";
// It exists while the node is drained, so that lasts through restarts, and holds the reason.
inline constexpr char kDrainFile[] = "/run/mpid/drained";

// Whether jobs with these settings use the service: it listens, and they ask for no other instance.
bool ServiceIsRunning(const v1::Settings& settings);

// The service if they do, or else the user's own mpid.
std::string LocalDaemonAddress(const v1::Settings& settings);

std::optional<std::string> DrainReason();
absl::Status CheckNotDrained();

std::string WorkerSocketOf(const std::string& address);

struct DaemonSockets {
  // A started mpid finds them as these descriptors.
  static constexpr int kApi = 3;
  static constexpr int kWorkers = 4;

  os::UniqueFd api;
  os::UniqueFd workers;
};

// Fails with kAlreadyExists if another process has them.
absl::StatusOr<DaemonSockets> BindDaemonSockets(const std::string& address);

// Starts an mpid that keeps none of the caller's descriptors, and exits soon after its last job.
absl::StatusOr<pid_t> StartUserDaemon(const std::string& address);
// Starts one for a single job. It writes to the caller's standard error, and exits as soon as
// `lifeline`, a pipe, is at its end and no worker is left.
absl::StatusOr<pid_t> StartJobDaemon(const std::string& address, int lifeline);

// Connects to either socket of an mpid, and never waits. Fails with kNotFound if nothing listens,
// and with kPermissionDenied if anybody but `owner` does.
absl::StatusOr<os::UniqueFd> ConnectToDaemon(const std::string& socket_name, uid_t owner);
// Who runs the mpid that this process uses at `address`.
uid_t OwnerOf(const std::string& address);

}  // namespace mpid::proto
