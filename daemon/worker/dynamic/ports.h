// The ports that this node's ranks have open. Asking for one introduces the two workers to each
// other; whether and when it is accepted is then between the two ranks.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "daemon/data_plane/world_store.h"
#include "daemon/worker/dynamic/courier.h"
#include "ops/names.h"

namespace mpid::daemon {

class Ports {
 public:
  Ports(const v1::Assignment& job, WorldStore& worlds, Courier& courier)
      : job_(job), worlds_(worlds), courier_(courier) {}

  std::string Open(ops::ProcessId rank);
  void Close(const std::string& port) { owners_.erase(port); }
  void CloseAll(ops::ProcessId rank);

  // For a rank that wants to connect. The answer has a contact, whose worker is known by then.
  void Find(ops::ProcessId rank, const std::string& port, const OnAnswer& reply);
  // The other end of that.
  v1::DynamicAnswer Introduce(const v1::PortQuery& query);

 private:
  absl::Status Describe(ops::ProcessId rank, uint64_t others_machine, v1::Cards& cards) const;

  const v1::Assignment& job_;
  WorldStore& worlds_;
  Courier& courier_;
  std::map<std::string, ops::ProcessId> owners_;
};

}  // namespace mpid::daemon
