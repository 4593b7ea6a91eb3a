// The one step of the service that needs all of root's rights: becoming a job's user.
//
// The starter is a process of its own, with a socket to the service as its standard input. It reads
// an Assignment, asks PAM about its user, becomes that user, answers with a StartResult, and turns
// into the worker, which does the same exchange again. Where systemd listens on kStarterSocket,
// each starter is a unit of its own, outside the service's sandbox and cgroup. Otherwise it is the
// service's child.
#pragma once

namespace mpid::daemon {

inline constexpr char kStarterSocket[] = "/run/mpid/starter.sock";
inline constexpr char kStarterFlag[] = "--start-worker";

// Returns, with an exit status, only if it fails.
int RunStarter();

}  // namespace mpid::daemon
