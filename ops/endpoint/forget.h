// Rids an endpoint of all that ties it to worlds that have ended, so that their memory can go.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "ops/endpoint/endpoint.h"
#include "ops/endpoint/node.h"

namespace mpid::ops {

inline bool IsAmong(ProcessId process, std::span<const uint32_t> worlds) {
  return std::find(worlds.begin(), worlds.end(), process.world) != worlds.end();
}

// For the inbox's reader. Their records are dropped unread.
void DropChannelsFrom(std::span<const uint32_t> worlds, shm::Inbox& inbox);

// Frees its links to them, and their messages that it never received. The caller has the baton,
// and keeps the reader of the network's inbox from running.
void ForgetWorlds(Endpoint& endpoint, std::span<const uint32_t> worlds);

}  // namespace mpid::ops
