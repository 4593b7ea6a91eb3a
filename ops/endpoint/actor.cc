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
  // Valgrind would miss a peer's share of a direct copy, and report padding in this rank's.
  return {site, endpoint, RankMemory::Own(), true, same_pid_namespace && RUNNING_ON_VALGRIND == 0};
}

Actor Actor::Worker(const Site& site, Endpoint& endpoint) {
  const RankMemory memory =
      endpoint.unreachable ? RankMemory::Denied()
                           : RankMemory::OfProcess(endpoint.pid.load(std::memory_order_relaxed));
  return {site, endpoint, memory, false, true};
}

Link& Actor::NewLink(ProcessId peer) {
  Link& link = *pool().New<Link>();
  link.peer = peer;
  link.endpoint = site_.node().EndpointOf(peer);
  link.mailbox = shm::RefTo(link.endpoint ? &link.endpoint->mailbox : &site_.node().network);
  endpoint_.links.Insert(pool(), link);
  return link;
}

void Actor::MakeRoom(Link& link, uint64_t record_bytes) {
  if (!link.channel) link.channel = shm::RefTo(pool().New<Channel>(endpoint_.self, link.peer));
  const uint64_t share = std::max(std::bit_floor(kIdleQueueBytes / endpoint_.links.size()),
                                  shm::Queue::kSmallestChunk);
  ShrinkQueues(link, share);
  // A writer is quickest on lines that have left its reader's cache, so a chunk holds many records.
  const uint64_t wanted = std::max(shm::Queue::kUsualChunk, std::bit_floor(16 * record_bytes));
  link.channel->queue.Reserve(pool(), record_bytes, std::min(share, wanted));
  if (!std::exchange(link.is_swollen, true)) endpoint_.swollen.Append(link);
}

// Memory that is needed for one link comes from those that have had it before. Each takes two
// visits: one to end its long chunk, and one to take that back when its reader has left it.
void Actor::ShrinkQueues(const Link& spared, uint64_t share) {
  constexpr int kVisits = 4;
  shm::List<Link> again;
  for (int visit = 0; visit < kVisits && !endpoint_.swollen.empty(); ++visit) {
    Link& link = endpoint_.swollen.PopFront();
    shm::Queue& queue = link.channel->queue;
    queue.Trim(pool());
    if (&link != &spared && !link.lost && queue.newest_chunk_size() > share) {
      queue.Shrink(pool());
      site_.Announce(*link.mailbox, *link.channel);
    }
    link.is_swollen = !queue.has_one_chunk() && !link.lost;
    if (link.is_swollen) again.Append(link);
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
      memory_.IsSlowToWrite(buffer, offset, in.size()) && endpoint_.attendance.TryEngage();
  if (!owed && Write(buffer, offset, in)) return true;
  AssignChore({.kind = ChoreKind::kStore,
               .owed = owed,
               .operation = shm::RefTo(&operation),
               .buffer = buffer,
               .offset = offset,
               .bytes = in.size()},
              in.data());
  return false;
}

void Actor::AssignChore(const Chore& what, const std::byte* data) {
  auto* chore = new (pool().Allocate(sizeof(Chore) + what.bytes)) Chore(what);
  if (data != nullptr) std::memcpy(chore->data(), data, what.bytes);
  auto* record = reinterpret_cast<ChoreRecord*>(
      endpoint_.chores.Reserve(pool(), sizeof(ChoreRecord), shm::Queue::kSmallestChunk));
  record->chore = shm::RefTo(chore);
  endpoint_.chores.Publish(1, sizeof(ChoreRecord));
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
  schedule.fault = std::max(schedule.fault, step.fault);
  const bool last_receive =
      step.kind == OperationKind::kReceive && --schedule.receives_in_flight == 0;
  if (--schedule.in_flight == 0 || last_receive) MakeRunnable(schedule);
  pool().Delete(&step);
}

}  // namespace mpid::ops
