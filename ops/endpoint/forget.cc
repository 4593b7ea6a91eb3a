#include "ops/endpoint/forget.h"

#include <utility>
#include <vector>

#include "ops/endpoint/records.h"

namespace mpid::ops {
namespace {

void Unlink(Endpoint& endpoint, Link& link) {
  shm::Pool& pool = endpoint.pool;
  endpoint.links.Erase(link.peer);
  if (std::exchange(link.is_swollen, false)) endpoint.swollen.Remove(link);
  if (std::exchange(link.awaits_cell, false)) endpoint.awaiting_cells.Remove(link);
  endpoint.WriteOff(link);
  endpoint.credit_given -= std::exchange(link.given, 0);
  if (link.channel && link.endpoint) {
    link.channel->queue.Discard(pool);
    pool.Delete(link.channel.get());
  }
  // Only an exchange that a failure has cut short leaves one in use.
  if (link.holds == 0 && link.locks.empty()) return pool.Delete(&link);
  // It stays, and leads nowhere.
  link.distance = Distance::kNetwork;
  link.channel = {};
  link.unanswered = 0;
  link.endpoint = {};
  link.mailbox = {};
}

// With the records that its gateway has not read.
void Close(Endpoint& endpoint, Outlet& outlet) {
  outlet.gateway->inbox.Drop([&outlet](const shm::Lane& lane) { return &lane == &outlet; });
  for (const shm::Record* record = nullptr; (record = outlet.queue.Front()) != nullptr;
       outlet.queue.Pop(*record)) {
    if (record->kind() == static_cast<uint8_t>(RecordKind::kCell)) {
      endpoint.cells.Free(endpoint.pool, *As<CellRecord>(*record).cell);
    }
  }
  if (outlet.user) outlet.user->channel = {};
  outlet.queue.Discard(endpoint.pool);
  endpoint.pool.Delete(&outlet);
}

}  // namespace

void DropChannelsFrom(std::span<const uint32_t> worlds, shm::Inbox& inbox) {
  inbox.Drop([worlds](const shm::Lane& lane) {
    return IsAmong(static_cast<const Channel&>(lane).from, worlds);
  });
}

void ForgetWorlds(Endpoint& endpoint, std::span<const uint32_t> worlds) {
  DropChannelsFrom(worlds, endpoint.mailbox.inbox);
  endpoint.unexpected.ForEach([&](Message& message) {
    if (!IsAmong(message.link->peer, worlds)) return;
    endpoint.unexpected.Remove(message);
    message.FreeTo(endpoint.pool);
  });
  while (Outlet* outlet = endpoint.outlets.Take([worlds](const Outlet& each) {
    return IsAmong({each.world, 0}, worlds);
  })) {
    Close(endpoint, *outlet);
  }
  std::vector<Link*> links;
  endpoint.links.ForEach([&](Link& link) {
    if (IsAmong(link.peer, worlds)) links.push_back(&link);
  });
  for (Link* link : links) Unlink(endpoint, *link);
}

}  // namespace mpid::ops
