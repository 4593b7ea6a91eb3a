// Reads what a rank shows of itself (ops/endpoint/debug_state.h). The rank may be changing it, so
// every link is checked before it is followed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/endpoint/debug_state.h"
#include "ops/endpoint/node.h"
#include "shm/segment.h"

namespace mpid::daemon {

// Null unless `count` objects there lie in the segment.
template <typename T>
const T* Checked(shm::Ref<T> link, uint64_t count = 1) {
  const uint64_t size = shm::Segment::Current().size();
  const bool fits = link.offset() < size && count <= (size - link.offset()) / sizeof(T);
  return link && fits && link.offset() % alignof(T) == 0 ? link.get() : nullptr;
}

// The name of what Endpoint::call holds; empty for none.
std::string FunctionName(const ops::Node& node, uint16_t call);

// Copies. They are empty if the list would not stand still.
std::vector<ops::WaitRecord> ReadWaits(const ops::Endpoint& endpoint);
std::vector<ops::Label> ReadLabels(const ops::Endpoint& endpoint);

std::optional<ops::ProcessId> MemberOf(const ops::Members& members, int64_t rank);

// The call that a rank is in. Of several threads, it is the last to enter or else one that sleeps.
uint16_t CallOf(const ops::Endpoint& endpoint);

}  // namespace mpid::daemon
