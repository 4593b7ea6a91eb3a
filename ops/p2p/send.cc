#include "ops/p2p/send.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "shm/wait/patience.h"
#include "tuning/tuning.h"

namespace mpid::ops {
namespace {

// How much more the link's pipeline may have in flight. The links on the node share a budget, and
// each takes no more than is then left. A little can always go, so a receiver that has stopped
// holds up no other.
uint64_t RoomInPipeline(const Actor& actor, const Link& link) {
  const uint64_t window = link.limits().window;
  if (!link.endpoint) return window - std::min(window, link.in_pipeline);
  const bool is_tight = shm::Segment::Current().IsTight();
  const uint64_t budget = is_tight ? 0 : 2 * window;
  // In few sizes, so that one fragment's memory suits the next.
  const uint64_t left =
      std::bit_floor(budget - std::min(budget, actor.endpoint().in_pipelines + link.in_pipeline));
  const uint64_t least = is_tight ? tuning::kSmallestChunk / 2 : tuning::kCheapCopy / 2;
  return left >= least ? left : link.in_pipeline == 0 ? least : 0;
}

// The receiver copies one fragment while the sender copies the next, so on a node a message is cut
// into several, unless another is to follow. A whole number of lines holds whole elements for a
// receive that reduces.
uint64_t FragmentSize(const Actor& actor, const Link& link, uint64_t message_bytes, uint64_t room) {
  if (!link.endpoint) return actor.LargestFragment(link);
  const tuning::Transport& limits = tuning::kNode;
  const bool is_alone = link.unanswered_rts == 0 && !link.pipeline.front().next;
  const uint64_t cut =
      std::clamp(message_bytes / (limits.window / limits.fragment), limits.eager, limits.fragment);
  return std::min(is_alone ? std::bit_floor(cut) : limits.fragment, room);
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
  link.in_pipeline += bytes;
  if (link.endpoint) actor.endpoint().in_pipelines += bytes;
  return true;
}

// Copies a send that has its CTS straight into its receive's buffer, if this process sees both.
bool TryPlace(Actor& actor, Link& link, Operation& send) {
  if (!actor.memory().Sees(send.buffer)) return false;
  const Operation& receive = *shm::Ref<Operation>(send.receive);
  const Buffer& target = receive.buffer;
  Check(link.endpoint && target.space == Space::kSegment, "a buffer in this segment to copy into");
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

// An RTS to another node brings the start of its message, which saves that a round trip. The
// receiver may have to buffer it, so a long message does so only if it has the sender to itself.
// With more to follow it must not be receiving either, or its CTS would get behind the peer's data.
uint64_t BytesWithRts(Actor& actor, Link& link, const Operation& send) {
  if (link.endpoint) return 0;
  const Endpoint& endpoint = actor.endpoint();
  const uint64_t bytes = std::min(send.buffer.bytes, actor.LargestFragment(link));
  const bool is_alone =
      bytes < send.buffer.bytes
          ? endpoint.under_way.urgent() == 1 && !actor.profile().oversubscribed
          : endpoint.links_with_rts == 1 && link.unanswered_rts == 1 && link.pipeline.empty();
  return (send.buffer.bytes <= tuning::kNetwork.eager || is_alone) &&
                 !shm::Segment::Current().IsTight() && HasEagerCredit(actor.endpoint(), link, bytes)
             ? bytes
             : 0;
}

void NoteAnswer(Actor& actor, Link& link) {
  Check(link.unanswered_rts != 0, "an answer only to a send that has asked");
  if (--link.unanswered_rts == 0) --actor.endpoint().links_with_rts;
}

}  // namespace

void StartSend(Actor& actor, Operation& send, const Buffer* data,
               bool (*catch_up)(Actor&, Operation&)) {
  Link& link = actor.LinkTo(send.peer);
  const Sender sender = send.kind == OperationKind::kSend ? Sender::kWaits : Sender::kSynchronous;
  if (IsEager(actor, link, send.buffer, sender)) {
    const bool gives_way =
        actor.profile().oversubscribed && IsFarAhead(actor, link, send.buffer.bytes);
    if (gives_way) shm::GiveWay();  // The receiver may be waiting for this core.
    // A rank that only sends has not seen its refunds.
    if (gives_way || !HasEagerCredit(actor.endpoint(), link, send.buffer.bytes)) {
      ++link.holds;
      const bool goes_on = catch_up(actor, send);
      --link.holds;
      if (!goes_on) return;
    }
    if (TrySendEager(actor, actor, link, send.key, data != nullptr ? *data : send.buffer, sender,
                     data != nullptr ? 0 : send.skip)) {
      return actor.Complete(send);
    }
  }
  SendRts(actor, link, send, sender);
}

void SendRts(Actor& actor, Link& link, Operation& send, Sender sender) {
  if (link.unanswered_rts++ == 0) ++actor.endpoint().links_with_rts;
  send.link = shm::RefTo(&link);
  send.awaits_rank_task = false;
  send.claimed.store(0, std::memory_order_relaxed);  // The RTS publishes it.
  const bool starved = IsEager(actor, link, send.buffer, sender);
  // A short one would lose its batch by being handed to the worker.
  actor.endpoint().under_way.Add(send, /*is_urgent=*/!starved && link.TakesCell(send.buffer.bytes));
  uint64_t bytes = starved ? 0 : BytesWithRts(actor, link, send);
  auto* record = &actor.Compose<RtsRecord>(link, bytes);
  if (bytes != 0 && !actor.Read(send.buffer, send.skip, {PayloadRoom(*record), bytes})) {
    bytes = 0;
    record = &actor.Compose<RtsRecord>(link);
  }
  record->set_key(send.key);
  record->rendezvous = {.send = shm::RefTo(&send).offset(),
                        .bytes = send.buffer.bytes,
                        .address = send.buffer.address + send.skip,
                        .contiguous = !send.buffer.layout,
                        .in_series = link.unanswered_rts >= tuning::kSeries,
                        .spares_memory = actor.endpoint().links_with_rts > tuning::kSeries ||
                                         shm::Segment::Current().IsTight(),
                        .starved = starved,
                        .lacks_credit = link.credit < EagerCost(send.buffer.bytes),
                        .space = send.buffer.space};
  if (bytes != 0) link.credit -= EagerCost(bytes);
  actor.Send(link, *record, bytes);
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

void OnCts(Actor& actor, Link& link, const CtsRecord& record) {
  Operation& send = *shm::Ref<Operation>(record.send);
  NoteAnswer(actor, link);
  Check(send.IsSend() && record.end <= send.buffer.bytes, "a CTS for no more than the send has");
  link.peer_chose_pipeline = true;
  send.phase = Phase::kPipelining;
  send.receive = record.receive;
  send.moved = record.offset;
  send.bytes = record.end;
  if (record.in_place && !send.awaits_rank_task && TryPlace(actor, link, send))
    return actor.Retire(send);
  link.pipeline.Append(send);
  FillPipeline(actor, link);
}

void OnFin(Actor& actor, const FinRecord& record) {
  Operation& send = *shm::Ref<Operation>(record.send);
  NoteAnswer(actor, *send.link);
  send.link->peer_chose_pipeline = false;
  send.cancelled = record.cancelled;
  if (record.cancelled) send.fault = actor.endpoint().troubles.BanOn(send.key.context);
  send.phase = Phase::kMatched;
  if (!send.awaits_rank_task) actor.Retire(send);
}

void FillPipeline(Actor& actor, Link& link) {
  while (!link.pipeline.empty()) {
    Operation& send = link.pipeline.front();
    if (send.awaits_rank_task) return;
    const uint64_t left = send.bytes - send.moved;
    if (left == 0) {
      actor.Retire(link.pipeline.PopFront());
      continue;
    }
    const uint64_t room = RoomInPipeline(actor, link);
    if (room == 0 || link.lost) return;
    const uint64_t offset = send.skip + send.moved;
    const uint64_t bytes = std::min(left, FragmentSize(actor, link, send.bytes, room));
    if (!actor.HasCellOrAwaits(link, bytes)) return;
    if (!SendFragment(actor, link, send, send.buffer, offset, bytes)) {
      send.awaits_rank_task = true;
      actor.AssignRankTask({.kind = RankTaskKind::kLoad,
                            .operation = shm::RefTo(&send),
                            .buffer = send.buffer,
                            .offset = offset,
                            .bytes = link.endpoint ? std::min({left, tuning::kSliceBytes,
                                                               shm::RoundUp(room, shm::kCacheLine)})
                                                   : bytes});
    } else if (link.TakesCell(bytes) && (bytes != left || send.next)) {
      // Or what arrives meanwhile would pile up, and other links would wait.
      if (bytes == left) actor.Retire(link.pipeline.PopFront());
      return actor.AwaitTurn(link);
    }
  }
}

void OnLoaded(Actor& actor, RankTask& task) {
  Operation& send = *task.operation;
  Link& link = *send.link;
  send.awaits_rank_task = false;
  SendFragment(actor, link, send, Buffer::InSegment(task.data(), task.bytes), 0, task.bytes);
  FillPipeline(actor, link);
}

}  // namespace mpid::ops
