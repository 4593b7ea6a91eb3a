#include "ops/endpoint/actor.h"

#include <unistd.h>
#include <valgrind/valgrind.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace mpid::ops {

Actor Actor::Rank(const Site& site, Endpoint& endpoint) {
  // Relaxed: the worker set it before it answered the attach.
  const bool same_pid_namespace = endpoint.pid.load(std::memory_order_relaxed) == getpid();
  // Valgrind would miss a peer's share of a CMA copy, and report padding in this rank's.
  return {site, endpoint, RankMemory::Own(), true, same_pid_namespace && RUNNING_ON_VALGRIND == 0};
}

Actor Actor::Worker(const Site& site, Endpoint& endpoint) {
  const RankMemory memory =
      endpoint.unreachable ? RankMemory::Denied()
                           : RankMemory::OfProcess(endpoint.pid.load(std::memory_order_relaxed));
  return {site, endpoint, memory, false, true};
}

Link& Actor::NewLink(ProcessId peer) {
  const Node& node = site_.node();
  Link& link = endpoint_.links.Make(pool(), peer, node.options.world, node.size + node.node_count);
  link.endpoint = node.EndpointOf(peer);
  if (link.endpoint) {
    link.mailbox = shm::RefTo(&link.endpoint->mailbox);
    link.distance = peer == endpoint_.self
                        ? Distance::kSelf
                        : DistanceBetween(endpoint_.domain, link.endpoint->domain);
  }
  return link;
}

void Actor::MakeRoom(Link& link, uint64_t record_bytes) {
  if (!link.endpoint) {
    if (!link.channel) TakeOutlet(link);
    link.channel->queue.Reserve(pool(), record_bytes);
    return;
  }
  if (!link.channel) link.channel = shm::RefTo(pool().New<Channel>(endpoint_.self, link.peer));
  ShrinkQueues(link);
  const uint64_t limit = shm::Segment::Current().IsTight()
                             ? tuning::kSmallestChunk
                             : shm::Queue::ChunkLimit(endpoint_.links.size(), record_bytes);
  link.channel->queue.Reserve(pool(), record_bytes, limit);
  if (!std::exchange(link.is_swollen, true)) endpoint_.swollen.Append(link);
}

// A chunk that is over the link's share is ended, and comes back once the reader has left it.
bool Actor::ShrinkQueue(Link& link, bool may_end_chunk) {
  shm::Queue& queue = link.channel->queue;
  queue.Trim(pool());
  if (link.lost) return true;
  const uint64_t share = shm::Queue::ChunkLimit(endpoint_.links.size(), shm::Record::kMaxSize);
  if (may_end_chunk && queue.newest_chunk_size() >
                           (shm::Segment::Current().IsTight() ? tuning::kSmallestChunk : share)) {
    queue.Shrink(pool());
    site_.Announce(*link.mailbox, *link.channel);
  }
  return queue.has_one_chunk();
}

// Memory that is needed for one link comes from those that have had it before. Each may take two
// visits, so this goes on to the fourth that is not ready. Then two shrink for each that grows.
void Actor::ShrinkQueues(const Link& spared) {
  shm::List<Link> again;
  for (int unready = 0; unready < 4 && !endpoint_.swollen.empty();) {
    Link& link = endpoint_.swollen.PopFront();
    link.is_swollen = !ShrinkQueue(link, &link != &spared);
    if (!link.is_swollen) continue;
    again.Append(link);
    ++unready;
  }
  while (!again.empty()) endpoint_.swollen.Append(again.PopFront());
}

bool Actor::Refused() {
  endpoint_.unreachable = true;
  memory_ = RankMemory::Denied();
  return false;
}

bool Actor::Store(Operation& operation, const Buffer& buffer, uint64_t offset,
                  std::span<const std::byte> in) {
  const bool owed =
      memory_.IsSlowToWrite(buffer, offset, in.size()) && endpoint_.waiter_count.TryEngage();
  if (!owed && Write(buffer, offset, in)) return true;
  AssignRankTask({.kind = RankTaskKind::kStore,
                  .owed = owed,
                  .operation = shm::RefTo(&operation),
                  .buffer = buffer,
                  .offset = offset,
                  .bytes = in.size()},
                 in.data());
  return false;
}

void Actor::AssignRankTask(const RankTask& what, const std::byte* data) {
  auto* task = new (pool().Allocate(sizeof(RankTask) + what.bytes)) RankTask(what);
  if (data != nullptr) std::memcpy(task->data(), data, what.bytes);
  auto* record = reinterpret_cast<RankTaskRecord*>(
      endpoint_.rank_tasks.Reserve(pool(), sizeof(RankTaskRecord), tuning::kSmallestChunk));
  record->task = shm::RefTo(task);
  endpoint_.rank_tasks.Publish(1, sizeof(RankTaskRecord));
  has_news_ = true;
}

void Actor::Retire(Operation& operation) {
  endpoint_.under_way.Remove(operation);
  if (IsInterruption(operation.fault)) return Strike(operation, operation.fault);
  Complete(operation);
}

void Actor::Strike(Operation& operation, Fault fault) {
  operation.fault = fault;
  operation.bytes = 0;
  if (operation.parent) MakeRunnable(*operation.parent);
  Complete(operation);
  if (fault == Fault::kLost) endpoint_.troubles.CountCasualty();
}

void Actor::MakeRunnable(Operation& operation) {
  if (operation.queued) return;
  operation.queued = true;
  endpoint_.runnable.Append(operation);
}

void Actor::CompleteStep(Operation& step) {
  Operation& schedule = *step.parent;
  Assert(schedule.in_flight != 0, "a step's schedule to wait for it");
  schedule.fault = std::max(schedule.fault, step.fault);
  const bool last_receive =
      step.kind == OperationKind::kReceive && --schedule.receives_in_flight == 0;
  if (--schedule.in_flight == 0 || last_receive) MakeRunnable(schedule);
  pool().Delete(&step);
}

}  // namespace mpid::ops
