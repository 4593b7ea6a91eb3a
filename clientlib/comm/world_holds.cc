#include "clientlib/comm/world_holds.h"

#include <algorithm>
#include <map>

#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

// Never destroyed: the program may free groups in its exit handlers.
std::map<uint32_t, uint64_t>& HoldsByWorld() {
  static auto& holds = *new std::map<uint32_t, uint64_t>;
  return holds;
}

}  // namespace

WorldHolds::~WorldHolds() {
  for (const uint32_t world : worlds_) {
    if (--HoldsByWorld()[world] != 0) continue;
    HoldsByWorld().erase(world);
    Job().LetGo(world);
  }
}

void WorldHolds::Add(uint32_t world) {
  if (world == Self().world) return;
  const auto place = std::lower_bound(worlds_.begin(), worlds_.end(), world);
  if (place != worlds_.end() && *place == world) return;
  worlds_.insert(place, world);
  ++HoldsByWorld()[world];
}

}  // namespace mpid::lib
