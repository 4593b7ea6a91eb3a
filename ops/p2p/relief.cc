#include "ops/p2p/relief.h"

#include <algorithm>

#include "ops/endpoint/copy_bytes.h"
#include "ops/p2p/credit.h"
#include "ops/p2p/send.h"
#include "ops/p2p/transfer.h"
#include "shm/segment.h"

namespace mpid::ops {
namespace {

// All ranks of a node together give no more than a quarter of its segment.
int64_t LeftToGive(const Actor& actor) {
  const uint64_t ranks = std::max(1U, actor.site().node().local_size);
  const auto share = static_cast<int64_t>(shm::Segment::Current().capacity() / 4 / ranks);
  return std::min(kMostGivenByEndpoint, share) - actor.endpoint().credit_given;
}

void Give(Actor& actor, Link& link, int64_t amount) {
  link.given += amount;
  actor.endpoint().credit_given += amount;
}

// A peer may never use this, so it is small enough to leave something for all the others.
void Advance(Actor& actor, Link& link) {
  const auto links = static_cast<int64_t>(actor.endpoint().links.size());
  const int64_t amount = std::min(kLargestAdvance, LeftToGive(actor) / (2 * links));
  Give(actor, link, amount);
  auto& record = actor.Compose<CreditRecord>(link);
  record.eager = static_cast<uint64_t>(amount);
  record.stream = 0;
  actor.Send(link, record);
}

// False if too much has been given already.
bool Fetch(Actor& actor, const Message& envelope) {
  Link& link = *envelope.link;
  const int64_t cost = EagerCost(envelope.offer.bytes);
  if (cost > LeftToGive(actor)) return false;
  Give(actor, link, cost);
  if (envelope.offer.lacks_credit && link.latest_starved == envelope.offer.send)
    Advance(actor, link);
  auto& record = actor.Compose<FetchRecord>(link);
  record.send = envelope.offer.send;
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
  endpoint.gives_no_more = !endpoint.unexpected.VisitNew(
      [&actor](const Message& message) { return !message.offer.starved || Fetch(actor, message); });
}

void OnFill(Actor& actor, Link& link, const FillRecord& record) {
  UnexpectedMessages& unexpected = actor.endpoint().unexpected;
  const std::span<const std::byte> data = Payload(record);
  Message* envelope = unexpected.FindEnvelope(actor.pool(), shm::RefTo(&link), record.send);
  // If it has been matched or withdrawn meanwhile, its send ends as usual.
  if (envelope == nullptr) return TakeBackGift(actor, link, EagerCost(data.size()));
  auto* room = static_cast<std::byte*>(actor.pool().Allocate(data.size()));
  CopyBytes(room, data.data(), data.size());
  unexpected.Fill(*envelope, room);
  SendDone(actor, link, record.send);
}

void OnFetch(Actor& actor, const FetchRecord& record) {
  Operation& send = *shm::Ref<Operation>(record.send);
  if (SendFill(actor, send, send.buffer, send.skip)) return;
  send.awaits_chore = true;
  actor.AssignChore({.kind = ChoreKind::kFill,
                     .operation = shm::RefTo(&send),
                     .buffer = send.buffer,
                     .offset = send.skip,
                     .bytes = send.buffer.bytes});
}

void OnFillLoaded(Actor& actor, Chore& chore) {
  Operation& send = *chore.operation;
  send.awaits_chore = false;
  SendFill(actor, send, Buffer::InSegment(chore.data(), chore.bytes), 0);
  // An answer that came meanwhile has waited for this.
  if (send.phase == Phase::kMatched) return actor.Retire(send);
  if (send.phase == Phase::kStreaming) Stream(actor, *send.link);
}

}  // namespace mpid::ops
