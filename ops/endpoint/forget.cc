#include "ops/endpoint/forget.h"

#include <utility>
#include <vector>

namespace mpid::ops {
namespace {

// Only an exchange that a failure has cut short leaves one so.
bool IsInUse(const Endpoint& endpoint, const Link& link) {
  bool used = !link.pipeline.empty() || !link.accesses.empty() || !link.locks.empty();
  endpoint.under_way.ForEach(
      [&](const Operation& operation) { used = used || operation.link.get() == &link; });
  return used;
}

void Unlink(Node& node, Endpoint& endpoint, Link& link) {
  shm::Pool& pool = endpoint.pool;
  endpoint.links.Erase(link.peer);
  if (std::exchange(link.is_swollen, false)) endpoint.swollen.Remove(link);
  endpoint.WriteOff(link);
  endpoint.credit_given -= std::exchange(link.given, 0);
  if (link.channel && !link.endpoint) {
    node.network.inbox.Drop([&link](const shm::Lane& lane) { return &lane == link.channel.get(); });
  }
  if (link.channel) {
    link.channel->queue.Discard(pool);
    pool.Delete(link.channel.get());
  }
  if (IsInUse(endpoint, link)) {
    // It stays, and leads nowhere.
    link.distance = Distance::kNetwork;
    link.channel = {};
    link.unanswered = 0;
    link.endpoint = {};
    link.mailbox = shm::RefTo(&node.network);
    return;
  }
  pool.Delete(&link);
}

}  // namespace

void DropChannelsFrom(std::span<const uint32_t> worlds, shm::Inbox& inbox) {
  inbox.Drop([worlds](const shm::Lane& lane) {
    return IsAmong(static_cast<const Channel&>(lane).from, worlds);
  });
}

void ForgetWorlds(Node& node, Endpoint& endpoint, std::span<const uint32_t> worlds) {
  DropChannelsFrom(worlds, endpoint.mailbox.inbox);
  endpoint.unexpected.ForEach([&](Message& message) {
    if (!IsAmong(message.link->peer, worlds)) return;
    endpoint.unexpected.Remove(message);
    message.FreeTo(endpoint.pool);
  });
  std::vector<Link*> links;
  endpoint.links.ForEach([&](Link& link) {
    if (IsAmong(link.peer, worlds)) links.push_back(&link);
  });
  for (Link* link : links) Unlink(node, endpoint, *link);
}

}  // namespace mpid::ops
