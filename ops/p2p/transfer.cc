#include "ops/p2p/transfer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ops/p2p/credit.h"
#include "ops/p2p/deliver.h"
#include "shm/segment.h"
#include "shm/wait/patience.h"
#include "tuning/tuning.h"

namespace mpid::ops {
namespace {

// Whether the bytes go into one run, unchanged.
bool IsPlain(const Operation& receive) { return !receive.buffer.layout && !receive.step; }

ProtocolTimer& TimerFor(Actor& actor, const Operation& receive) {
  return actor.endpoint()
      .timers[static_cast<size_t>(receive.link->distance)][IsPlain(receive) ? 0 : 1];
}

RankMemory MemoryOfPeer(const Link& link) {
  // Relaxed: it was set before the peer could send anything.
  return RankMemory::OfProcess(link.endpoint->pid.load(std::memory_order_relaxed));
}

Buffer SourceOf(const Rendezvous& rendezvous) {
  return {.address = rendezvous.address, .bytes = rendezvous.bytes, .space = rendezvous.space};
}

// What a pipeline costs on a core that has other work: other ranks' turns, or a message in the
// opposite direction. It takes two copies, and may take two context switches.
uint64_t OwnTimeOfPipeline(const Actor& actor, const Operation& receive) {
  const bool switches = actor.profile().oversubscribed && !receive.rendezvous.in_series;
  return 2 * receive.delivering + (switches ? tuning::kTwoSwitches : 0);
}

void ReportTime(Actor& actor, Operation& receive) {
  const uint64_t now = shm::MonotonicNanoseconds();
  uint64_t spent = now - std::exchange(receive.started_at, 0);
  if (receive.delivering != 0) spent = std::min(spent, OwnTimeOfPipeline(actor, receive));
  TimerFor(actor, receive).Report(receive.bytes, receive.protocol, now - spent, now);
}

void Finish(Actor& actor, Operation& receive) {
  if (receive.phase == Phase::kMatched) return actor.Complete(receive);  // It was eager.
  if (actor.is_rank() && actor.profile().oversubscribed) shm::Patience::CheckIn();
  if (receive.phase == Phase::kCopying) SendFin(actor, *receive.link, receive.rendezvous.send);
  if (receive.started_at != 0) ReportTime(actor, receive);
  actor.endpoint().received_by[static_cast<size_t>(receive.protocol)].Add(1);
  actor.Retire(receive);
}

// Asks for everything that has not moved, and did not come with the RTS.
void SendCts(Actor& actor, Operation& receive) {
  receive.phase = Phase::kPipelining;
  auto& record = actor.Compose<CtsRecord>(*receive.link);
  record.in_place = receive.protocol == Protocol::kInPlace;
  record.send = receive.rendezvous.send;
  record.receive = shm::RefTo(&receive).offset();
  record.offset = receive.moved + receive.with_rts;
  record.end = receive.bytes;
  receive.awaited = record.end - record.offset;
  actor.Send(*receive.link, record);
}

// Copies shares of a message until none is left to claim. Returns how many bytes that were, or
// nothing if the kernel refused.
template <typename Copy>
std::optional<uint64_t> CopyShares(Operation& send, uint64_t bytes, Copy copy) {
  // Half each, but in pieces that a side that comes late can still take some of.
  const uint64_t share =
      std::min(shm::RoundUp((bytes + 1) / 2, shm::kPageSize), tuning::kLargestShare);
  uint64_t copied = 0;
  for (;;) {
    // Relaxed: it only divides the work. The Copied and FIN records order the data.
    const uint64_t offset = send.claimed.fetch_add(share, std::memory_order_relaxed);
    if (offset >= bytes) return copied;
    const uint64_t length = std::min(share, bytes - offset);
    if (!copy(offset, length)) {
      send.claimed.store(bytes, std::memory_order_relaxed);
      return std::nullopt;
    }
    copied += length;
  }
}

void FallBackToPipeline(Actor& actor, Operation& receive) {
  receive.started_at = 0;
  receive.protocol = Protocol::kPipeline;
  // Shares may have left gaps. The sender fills the pipeline only after it has ended its own
  // copying.
  if (IsPlain(receive)) receive.moved = 0;
  SendCts(actor, receive);
}

bool CopyAlone(Operation& receive) {
  receive.moved = receive.bytes;
  return MemoryOfPeer(*receive.link)
      .Read(SourceOf(receive.rendezvous), 0,
            {receive.buffer.origin() + receive.skip, receive.bytes});
}

bool CopyTogether(Actor& actor, Operation& receive) {
  Link& link = *receive.link;
  std::byte* target = receive.buffer.origin() + receive.skip;
  const RankMemory sender = MemoryOfPeer(link);
  auto& share = actor.Compose<ShareRecord>(link);
  share.send = receive.rendezvous.send;
  share.receive = shm::RefTo(&receive).offset();
  share.address = reinterpret_cast<uintptr_t>(target);
  share.bytes = receive.bytes;
  actor.Send(link, share);
  const std::optional<uint64_t> copied =
      CopyShares(*shm::Ref<Operation>(receive.rendezvous.send), receive.bytes,
                 [&](uint64_t at, uint64_t bytes) {
                   return sender.Read(SourceOf(receive.rendezvous), at, {target + at, bytes});
                 });
  receive.moved = copied.value_or(0);
  return copied.has_value();
}

bool CopyInSlices(Actor& actor, Operation& receive) {
  const RankMemory sender = MemoryOfPeer(*receive.link);
  // A reduction's target has to pass through the cache anyway.
  const bool in_target = receive.step && receive.step->operand.origin() != receive.buffer.origin();
  while (receive.moved < receive.bytes) {
    const uint64_t bytes = std::min(tuning::kSliceBytes, receive.bytes - receive.moved);
    const std::span<std::byte> slice =
        in_target ? std::span(receive.buffer.origin() + receive.moved, bytes) : Scratch(0, bytes);
    if (!sender.Read(SourceOf(receive.rendezvous), receive.moved, slice)) return false;
    Deliver(actor, receive, receive.moved, slice);
    receive.moved += slice.size();
  }
  return true;
}

bool CopyByCma(Actor& actor, Operation& receive) {
  if (receive.protocol == Protocol::kSharedCma) return CopyTogether(actor, receive);
  return IsPlain(receive) ? CopyAlone(receive) : CopyInSlices(actor, receive);
}

// False if it is for the sender to do.
bool CopyInPlace(Actor& actor, Operation& receive) {
  const Rendezvous& rendezvous = receive.rendezvous;
  if (!actor.is_rank() ||
      (rendezvous.space != Space::kSegment && receive.link->distance != Distance::kSelf))
    return false;
  if (rendezvous.contiguous)
    return Deliver(actor, receive, 0, {SourceOf(rendezvous).origin(), receive.bytes});
  const Operation& send = *shm::Ref<Operation>(rendezvous.send);
  Pack(*send.buffer.layout, send.buffer.origin(), send.skip, receive.bytes,
       receive.buffer.origin() + receive.skip);
  return true;
}

// Relaxed: these are hints.
ReceiveFacts::SenderIs Whereabouts(const Endpoint& sender) {
  using enum ReceiveFacts::SenderIs;
  if (sender.mailbox.adopted.load(std::memory_order_relaxed)) return kAway;
  if (sender.baton.held()) return kInMpi;
  return sender.sleepers.load(std::memory_order_relaxed) != 0 ? kAsleepInMpi : kAway;
}

// Gathers the facts for ChooseProtocol, and starts the clock if this transfer is a fair sample.
void Choose(Actor& actor, Operation& receive) {
  const Link& link = *receive.link;
  const Rendezvous& rendezvous = receive.rendezvous;
  const SendFacts send{.bytes = receive.bytes,
                       .distance = link.distance,
                       .contiguous = rendezvous.contiguous,
                       .in_segment = rendezvous.space == Space::kSegment,
                       .in_series = rendezvous.in_series,
                       .spares_memory = rendezvous.spares_memory};
  ReceiveFacts facts{.by_rank = actor.is_rank(),
                     .contiguous = !receive.buffer.layout,
                     .in_segment = receive.buffer.space == Space::kSegment,
                     .reduces = static_cast<bool>(receive.step),
                     .in_collective = static_cast<bool>(receive.parent),
                     .in_exchange = link.unanswered_rts != 0,
                     .has_cma = actor.knows_pids() && !link.unreachable};
  receive.protocol = actor.ProtocolFor(send, &facts);
  // Looking at the sender costs a cache miss, so first see whether the choice is still open.
  facts.quicker = Protocol::kPipeline;
  const bool is_timed = actor.ProtocolFor(send, &facts) != receive.protocol;
  if (!is_timed && !(facts.in_segment && link.endpoint)) return;
  facts.sender = Whereabouts(*link.endpoint);
  if (link.IsSending() && link.peer < actor.endpoint().self) {
    // If only one message of an exchange takes the pipeline, its sender has a CMA copy and half a
    // pipeline to do, which is slower than either. So the later rank follows the other.
    facts.quicker = link.peer_chose_pipeline ? Protocol::kPipeline : Protocol::kCma;
  } else if (is_timed && facts.sender != ReceiveFacts::SenderIs::kAway) {
    facts.quicker = TimerFor(actor, receive).Suggest(receive.bytes);
    receive.started_at = shm::MonotonicNanoseconds();
    receive.delivering = 0;
    receive.shares_core = actor.profile().oversubscribed || link.IsSending();
  }
  receive.protocol = actor.ProtocolFor(send, &facts);
}

}  // namespace

void SendFin(Actor& actor, Link& link, uint64_t send, bool cancelled) {
  auto& fin = actor.Compose<FinRecord>(link);
  fin.cancelled = cancelled;
  fin.send = send;
  actor.Send(link, fin);
}

void StartTransfer(Actor& actor, Operation& receive, std::span<const std::byte> start) {
  Link& link = *receive.link;
  const Rendezvous& rendezvous = receive.rendezvous;
  if (link.lost) return actor.Strike(receive, Fault::kLost);
  actor.endpoint().under_way.Add(receive, /*is_urgent=*/!link.endpoint);
  start = start.first(std::min(start.size(), receive.bytes));
  receive.with_rts = static_cast<uint32_t>(start.size());
  receive.started_at = 0;
  receive.phase = Phase::kCopying;
  receive.protocol = Protocol::kInPlace;
  if (receive.bytes == 0) return Finish(actor, receive);
  Choose(actor, receive);
  if (!start.empty()) {
    if (start.size() < receive.bytes) SendCts(actor, receive);
    if (Deliver(actor, receive, 0, start)) OnDelivered(actor, receive, start.size());
    return;
  }
  if (receive.protocol == Protocol::kInPlace && CopyInPlace(actor, receive))
    return Finish(actor, receive);
  if (receive.protocol == Protocol::kInPlace || receive.protocol == Protocol::kPipeline)
    return SendCts(actor, receive);
  if (CopyByCma(actor, receive)) {
    // In a series the sender's share overlaps the next message, and its report stands behind all.
    if (rendezvous.in_series && receive.started_at != 0) ReportTime(actor, receive);
    OnDelivered(actor, receive, 0);
  } else {
    link.unreachable = true;
    FallBackToPipeline(actor, receive);
  }
}

void OnData(Actor& actor, const DataRecord& record) {
  Operation& receive = *shm::Ref<Operation>(record.receive);
  const std::span<const std::byte> data = Payload(record);
  // With no fragment, it says that the sender has put all of the data in place.
  if (data.empty()) return Finish(actor, receive);
  Check(receive.phase == Phase::kPipelining && record.offset + data.size() <= receive.bytes,
        "a fragment to lie within its receive");
  receive.awaited -= data.size();
  receive.protocol = Protocol::kPipeline;
  const bool timed = receive.started_at != 0 && receive.shares_core;
  const uint64_t start = timed ? shm::MonotonicNanoseconds() : 0;
  if (!Deliver(actor, receive, record.offset, data)) return;
  if (timed) receive.delivering += shm::MonotonicNanoseconds() - start;
  OnDelivered(actor, receive, data.size());
}

void OnShare(Actor& actor, Link& link, const ShareRecord& record) {
  if (!actor.is_rank() || !actor.knows_pids() || link.unreachable) return;
  Operation& send = *shm::Ref<Operation>(record.send);
  const std::byte* source = send.buffer.origin() + send.skip;
  const RankMemory receiver = MemoryOfPeer(link);
  const std::optional<uint64_t> copied =
      CopyShares(send, record.bytes, [&](uint64_t at, uint64_t bytes) {
        return receiver.Write({.address = record.address}, at, {source + at, bytes});
      });
  if (copied == 0U) return;
  link.unreachable = !copied;
  auto& report = actor.Compose<CopiedRecord>(link);
  report.failed = !copied;
  report.receive = record.receive;
  report.bytes = copied.value_or(0);
  actor.Send(link, report);
}

void OnCopied(Actor& actor, const CopiedRecord& record) {
  Operation& receive = *shm::Ref<Operation>(record.receive);
  if (receive.phase != Phase::kCopying) return;  // It has fallen back already.
  if (record.failed) {
    FallBackToPipeline(actor, receive);
  } else {
    OnDelivered(actor, receive, record.bytes);
  }
}

void OnDelivered(Actor& actor, Operation& receive, uint64_t bytes) {
  if (receive.phase == Phase::kPipelining) {
    const uint64_t paid_as_eager = std::min<uint64_t>(bytes, receive.with_rts);
    receive.with_rts -= static_cast<uint32_t>(paid_as_eager);
    RefundPipeline(actor, *receive.link, bytes - paid_as_eager);
  }
  receive.moved += bytes;
  Check(receive.moved <= receive.bytes, "no byte to be delivered twice");
  if (receive.moved == receive.bytes) Finish(actor, receive);
}

}  // namespace mpid::ops
