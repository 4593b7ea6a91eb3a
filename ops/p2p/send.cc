#include "ops/p2p/send.h"

#include <algorithm>
#include <tuple>

#include "ops/endpoint/limits.h"
#include "shm/patience.h"

namespace mpid::ops {
namespace {

// The receiver copies one fragment while the sender copies the next, so on a node a message is cut
// into several, unless another is to follow. A whole number of lines holds whole elements for a
// receive that reduces.
uint64_t FragmentSize(const Link& link, uint64_t message_bytes) {
  constexpr uint64_t kSmallest = 16 << 10;
  const uint64_t largest = link.limits().fragment;
  if (!link.endpoint || link.offers != 0 || link.streams.front().next) return largest;
  return std::clamp(shm::RoundUp(message_bytes / 8, shm::kCacheLine), kSmallest, largest);
}

// Sends the send's next `bytes`, which are at `offset` in `from`.
bool SendFragment(Actor& actor, Link& link, Operation& send, const Buffer& from, uint64_t offset,
                  uint64_t bytes) {
  auto& record = actor.Compose<DataRecord>(link, bytes);
  if (!actor.Read(from, offset, {PayloadRoom(record), bytes})) return false;
  record.receive = send.receive;
  record.offset = send.moved;
  actor.Send(link, record, bytes);
  send.moved += bytes;
  link.streamed += bytes;
  // The gateway may need this core, and should find the fragment still in its cache.
  if (!link.endpoint && actor.is_rank() && actor.site().node().options.crowded) shm::GiveWay();
  return true;
}

// Copies a send that was pulled straight into its receive's buffer, if this process sees both.
bool TryPlace(Actor& actor, Link& link, Operation& send) {
  if (!link.endpoint || !actor.memory().Sees(send.buffer)) return false;
  const Operation& receive = *shm::Ref<Operation>(send.receive);
  const Buffer& target = receive.buffer;
  if (target.space != Space::kSegment || receive.step || (target.layout && send.buffer.layout)) {
    return false;
  }
  const uint64_t from = send.skip + send.moved;
  const uint64_t to = receive.skip + send.moved;
  const uint64_t bytes = send.bytes - send.moved;
  if (target.layout) {
    std::ignore = actor.Write(target, to, {send.buffer.origin() + from, bytes});
  } else {
    std::ignore = actor.Read(send.buffer, from, {target.origin() + to, bytes});
  }
  auto& record = actor.Compose<DataRecord>(link);
  record.receive = send.receive;
  actor.Send(link, record);
  return true;
}

void NoteAnswer(Actor& actor, Link& link) {
  if (--link.offers == 0) --actor.endpoint().links_offering;
}

}  // namespace

void OfferSend(Actor& actor, Link& link, Operation& send) {
  if (link.offers++ == 0) ++actor.endpoint().links_offering;
  send.link = shm::RefTo(&link);
  send.awaits_chore = false;
  actor.endpoint().under_way.Add(send);
  send.claimed.store(0, std::memory_order_relaxed);  // The envelope publishes it.
  const bool may_be_eager =
      send.kind == OperationKind::kSend && send.buffer.bytes <= link.limits().eager;
  const bool lacks_credit = link.credit < EagerCost(send.buffer.bytes);
  const bool is_readable = actor.is_rank() || !actor.endpoint().unreachable;
  auto& record = actor.Compose<EnvelopeRecord>(link);
  record.set_key(send.key);
  record.offer = {.send = shm::RefTo(&send).offset(),
                  .bytes = send.buffer.bytes,
                  .address = send.buffer.address + send.skip,
                  .contiguous = !send.buffer.layout,
                  .in_series = link.offers >= kShortestSeries,
                  .to_many = actor.endpoint().links_offering > kShortestSeries,
                  .starved = may_be_eager && (lacks_credit || !is_readable),
                  .lacks_credit = lacks_credit,
                  .space = send.buffer.space};
  std::ranges::transform(
      actor.endpoint().choosers, record.offer.favours_stream.begin(),
      [&](const PathChooser& chooser) { return chooser.FavoursStream(send.buffer.bytes); });
  actor.Send(link, record);
}

void CancelSend(Actor& actor, Operation& send, bool once_closed) {
  if (send.phase != Phase::kUnmatched) return;
  Link& link = *send.link;
  auto& record = actor.Compose<CancelRecord>(link);
  record.once_closed = once_closed;
  record.send = shm::RefTo(&send).offset();
  actor.Send(link, record);
  // Waiting for a cancelled send is local (MPI 5.0, 3.8.4), so a receiver that is away must answer.
  actor.site().Summon(*link.mailbox);
}

void OnPull(Actor& actor, Link& link, const PullRecord& record) {
  Operation& send = *shm::Ref<Operation>(record.send);
  NoteAnswer(actor, link);
  if (record.is_fastest && record.end <= link.limits().eager) link.unasked_left = kUnaskedSends;
  send.phase = Phase::kStreaming;
  send.receive = record.receive;
  send.moved = record.offset;
  send.bytes = record.end;
  if (!send.awaits_chore && TryPlace(actor, link, send)) return actor.Retire(send);
  link.streams.Append(send);
  Stream(actor, link);
}

void OnDone(Actor& actor, const DoneRecord& record) {
  Operation& send = *shm::Ref<Operation>(record.send);
  NoteAnswer(actor, *send.link);
  send.cancelled = record.cancelled;
  if (record.cancelled) send.fault = actor.endpoint().troubles.BanOn(send.key.context);
  send.phase = Phase::kMatched;
  if (!send.awaits_chore) actor.Retire(send);
}

void Stream(Actor& actor, Link& link) {
  while (!link.streams.empty()) {
    Operation& send = link.streams.front();
    if (send.awaits_chore) return;
    const uint64_t left = send.bytes - send.moved;
    if (left == 0) {
      actor.Retire(link.streams.PopFront());
      continue;
    }
    if (link.streamed >= link.limits().window || link.lost) return;
    const uint64_t offset = send.skip + send.moved;
    if (!SendFragment(actor, link, send, send.buffer, offset,
                      std::min(left, FragmentSize(link, send.bytes)))) {
      send.awaits_chore = true;
      actor.AssignChore({.kind = ChoreKind::kLoad,
                         .operation = shm::RefTo(&send),
                         .buffer = send.buffer,
                         .offset = offset,
                         .bytes = std::min(left, kNearLimits.window / 2)});
    }
  }
}

void OnLoaded(Actor& actor, Chore& chore) {
  Operation& send = *chore.operation;
  Link& link = *send.link;
  send.awaits_chore = false;
  SendFragment(actor, link, send, Buffer::InSegment(chore.data(), chore.bytes), 0, chore.bytes);
  Stream(actor, link);
}

}  // namespace mpid::ops
