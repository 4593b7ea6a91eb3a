// Performance variables (MPI 5.0, 16.3.7): the counters and queues of this rank's endpoint. Each is
// one unsigned long long, and 0 until MPI is initialized.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "clientlib/tools/common.h"

namespace mpid::ops {
struct Endpoint;
}

namespace mpid::lib::tools {

struct Pvar : Item {
  // A handle to such a one counts while it is started, and can be written. The others are
  // continuous and read-only.
  bool accumulates() const { return kind == PvarClass::kCounter || kind == PvarClass::kAggregate; }

  PvarClass kind;
  std::function<uint64_t(const ops::Endpoint&)> read;
};

const std::vector<Pvar>& Pvars();
int IndexOfPvar(std::string_view name, PvarClass kind);

Id CreatePvarSession();
void FreePvarSession(Id& session);
void FreePvarSessions();
Id AllocatePvarHandle(Id session, int index);
void FreePvarHandle(Id session, Id& handle);

// These two take kAllHandles.
void SetPvarStarted(Id session, Id handle, bool started);
void ResetPvar(Id session, Id handle);

void ReadPvar(Id session, Id handle, void* buffer, bool resets);
void WritePvar(Id session, Id handle, const void* buffer);

}  // namespace mpid::lib::tools
