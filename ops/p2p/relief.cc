#include "ops/p2p/relief.h"

#include <algorithm>

#include "ops/p2p/copy_bytes.h"
#include "ops/p2p/credit.h"
#include "ops/p2p/send.h"
#include "ops/p2p/transfer.h"
#include "shm/segment.h"

namespace mpid::ops {
namespace {

// All ranks of a node together give no more than the share that the engine may buffer.
int64_t LeftToGive(const Actor& actor) {
  const uint64_t ranks = std::max(1U, actor.site().node().local_size);
  const auto share =
      static_cast<int64_t>(shm::Segment::Current().capacity() / tuning::kBufferShare / ranks);
  return std::min(tuning::kMostGivenByEndpoint, share) - actor.endpoint().credit_given;
}

void Give(Actor& actor, Link& link, int64_t amount) {
  link.given += amount;
  actor.endpoint().credit_given += amount;
}

// A peer may never use this, so it is small enough to leave something for all the others.
void Advance(Actor& actor, Link& link) {
  const auto links = static_cast<int64_t>(actor.endpoint().links.size());
  const int64_t amount = std::min(tuning::kLargestAdvance, LeftToGive(actor) / (2 * links));
  Give(actor, link, amount);
  auto& record = actor.Compose<CreditRecord>(link);
  record.eager = static_cast<uint64_t>(amount);
  record.pipeline = 0;
  actor.Send(link, record);
}

// False if too much has been given already.
bool Fetch(Actor& actor, const Message& rts) {
  Link& link = *rts.link;
  const int64_t cost = EagerCost(rts.rendezvous.bytes);
  if (cost > LeftToGive(actor)) return false;
  Give(actor, link, cost);
  if (rts.rendezvous.lacks_credit && link.latest_starved == rts.rendezvous.send)
    Advance(actor, link);
  auto& record = actor.Compose<FetchRecord>(link);
  record.send = rts.rendezvous.send;
  actor.Send(link, record);
  return true;
}

bool SendFill(Actor& actor, Operation& send, const Buffer& from, uint64_t offset) {
  const uint64_t bytes = send.buffer.bytes;
  auto& record = actor.Compose<FillRecord>(*send.link, bytes);
  if (!actor.Read(from, offset, {PayloadRoom(record), bytes})) return false;
  record.send = shm::RefTo(&send).offset();
  actor.Send(*send.link, record, bytes);
  return true;
}

}  // namespace

void RelieveSenders(Actor& actor) {
  Endpoint& endpoint = actor.endpoint();
  // Relaxed: it changes under the baton.
  if (!endpoint.starves_senders.load(std::memory_order_relaxed)) return;
  endpoint.starves_senders.store(false, std::memory_order_relaxed);
  endpoint.gives_no_more = !endpoint.unexpected.VisitNew([&actor](const Message& message) {
    return !message.rendezvous.starved || Fetch(actor, message);
  });
}

void OnFill(Actor& actor, Link& link, const FillRecord& record) {
  UnexpectedMessages& unexpected = actor.endpoint().unexpected;
  const std::span<const std::byte> data = Payload(record);
  Message* rts = unexpected.FindRts(actor.pool(), shm::RefTo(&link), record.send);
  // If it has been matched or withdrawn meanwhile, its send ends as usual.
  if (rts == nullptr) return TakeBackGift(actor, link, EagerCost(data.size()));
  auto* room = static_cast<std::byte*>(actor.pool().Allocate(data.size()));
  CopyBytes(room, data.data(), data.size());
  unexpected.Fill(*rts, room);
  SendFin(actor, link, record.send);
}

void OnFetch(Actor& actor, const FetchRecord& record) {
  Operation& send = *shm::Ref<Operation>(record.send);
  if (SendFill(actor, send, send.buffer, send.skip)) return;
  send.awaits_rank_task = true;
  actor.AssignRankTask({.kind = RankTaskKind::kFill,
                        .operation = shm::RefTo(&send),
                        .buffer = send.buffer,
                        .offset = send.skip,
                        .bytes = send.buffer.bytes});
}

void OnFillLoaded(Actor& actor, RankTask& task) {
  Operation& send = *task.operation;
  send.awaits_rank_task = false;
  SendFill(actor, send, Buffer::InSegment(task.data(), task.bytes), 0);
  // An answer that came meanwhile has waited for this.
  if (send.phase == Phase::kMatched) return actor.Retire(send);
  if (send.phase == Phase::kPipelining) FillPipeline(actor, *send.link);
}

}  // namespace mpid::ops
