// Makes an intercommunicator of two groups whose leaders can reach each other, whatever worlds and
// jobs their members are of.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "clientlib/comm/comm.h"
#include "ops/names.h"

namespace mpid::lib {

// How a local leader reaches the remote one.
struct Bridge {
  // Gives the remote leader `own`, and returns what that gives.
  std::string Exchange(const std::string& own) const;

  ops::ProcessId remote_leader;
  ops::MatchKey outgoing;
  ops::MatchKey incoming;
};

// Collective. Only `root` runs `act`; all get its result, or throw its Error.
std::string AtRoot(Comm& comm, int root, const std::function<std::string()>& act);

// Collective over both groups. Only the leader has a `bridge`.
RefPtr<Comm> Connect(Comm& local, int leader, const std::optional<Bridge>& bridge);

}  // namespace mpid::lib
