#include "ops/p2p/transfer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ops/endpoint/limits.h"
#include "ops/p2p/credit.h"
#include "ops/p2p/deliver.h"
#include "shm/patience.h"
#include "shm/segment.h"

namespace mpid::ops {
namespace {

// Whether the bytes go into one run, unchanged.
bool IsPlain(const Operation& receive) { return !receive.buffer.layout && !receive.step; }

size_t ChooserIndex(const Operation& receive) { return IsPlain(receive) ? 0 : 1; }

PathChooser& ChooserFor(Actor& actor, const Operation& receive) {
  return actor.endpoint().choosers[ChooserIndex(receive)];
}

RankMemory MemoryOfPeer(const Link& link) {
  // Relaxed: it was set before the peer could send anything.
  return RankMemory::OfProcess(link.endpoint->pid.load(std::memory_order_relaxed));
}

Buffer OfferedBuffer(const Offer& offer) {
  return {.address = offer.address, .bytes = offer.bytes, .space = offer.space};
}

// What a stream costs on a core that has other work: other ranks' turns, or a message in the
// opposite direction. It takes two copies, and may take two context switches.
uint64_t OwnTimeOfStream(const Actor& actor, const Operation& receive) {
  constexpr uint64_t kTwoSwitchesNanoseconds = 2000;
  const uint64_t copies = 2 * receive.delivering;
  if (actor.TakesTurns()) return copies + (receive.offer.in_series ? 0 : kTwoSwitchesNanoseconds);
  // The two queues displace the program's data from the cache, so a near tie goes to the direct
  // copy. A stream that reduces is overrated as it is, since its first copy is the quicker.
  return IsPlain(receive) ? copies + copies / 5 : copies;
}

void ReportTime(Actor& actor, Operation& receive) {
  const uint64_t now = shm::MonotonicNanoseconds();
  uint64_t spent = now - std::exchange(receive.started_at, 0);
  if (receive.delivering != 0) spent = std::min(spent, OwnTimeOfStream(actor, receive));
  ChooserFor(actor, receive).Report(receive.bytes, receive.path, now - spent, now);
}

void Finish(Actor& actor, Operation& receive) {
  if (receive.phase == Phase::kMatched) return actor.Complete(receive);  // It was eager.
  if (actor.is_rank() && actor.TakesTurns()) shm::Patience::CheckIn();
  if (receive.phase == Phase::kCopying) SendDone(actor, *receive.link, receive.offer.send);
  if (receive.started_at != 0) ReportTime(actor, receive);
  actor.endpoint().received_by[static_cast<size_t>(receive.protocol)].Add(1);
  actor.Retire(receive);
}

// Asks for everything from `receive.moved` on.
void Pull(Actor& actor, Operation& receive, bool is_fastest = false) {
  receive.phase = Phase::kStreaming;
  receive.protocol = Protocol::kPipeline;
  auto& record = actor.Compose<PullRecord>(*receive.link);
  record.is_fastest = is_fastest;
  record.send = receive.offer.send;
  record.receive = shm::RefTo(&receive).offset();
  record.offset = receive.moved;
  record.end = receive.bytes;
  actor.Send(*receive.link, record);
}

// Copies shares of a message until none is left to claim. Returns how many bytes that were, or
// nothing if the kernel refused.
template <typename Copy>
std::optional<uint64_t> CopyShares(Operation& send, uint64_t bytes, Copy copy) {
  // Half each, but in pieces that a side that comes late can still take some of.
  const uint64_t share = std::min(shm::RoundUp((bytes + 1) / 2, shm::kPageSize), kLargestShare);
  uint64_t copied = 0;
  for (;;) {
    // Relaxed: it only divides the work. The Copied and Done records order the data.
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

void FallBackToStream(Actor& actor, Operation& receive) {
  receive.started_at = 0;
  // Shares may have left gaps. The sender streams only after it has ended its own copying.
  if (IsPlain(receive)) receive.moved = 0;
  Pull(actor, receive);
}

bool CopyAlone(Operation& receive) {
  receive.moved = receive.bytes;
  return MemoryOfPeer(*receive.link)
      .Read(OfferedBuffer(receive.offer), 0,
            {receive.buffer.origin() + receive.skip, receive.bytes});
}

bool CopyTogether(Actor& actor, Operation& receive) {
  Link& link = *receive.link;
  std::byte* target = receive.buffer.origin() + receive.skip;
  const RankMemory sender = MemoryOfPeer(link);
  auto& share = actor.Compose<ShareRecord>(link);
  share.send = receive.offer.send;
  share.receive = shm::RefTo(&receive).offset();
  share.address = reinterpret_cast<uintptr_t>(target);
  share.bytes = receive.bytes;
  actor.Send(link, share);
  const std::optional<uint64_t> copied = CopyShares(
      *shm::Ref<Operation>(receive.offer.send), receive.bytes, [&](uint64_t at, uint64_t bytes) {
        return sender.Read(OfferedBuffer(receive.offer), at, {target + at, bytes});
      });
  receive.moved = copied.value_or(0);
  return copied.has_value();
}

bool CopyInSlices(Actor& actor, Operation& receive) {
  constexpr uint64_t kSlice = 128 << 10;
  const RankMemory sender = MemoryOfPeer(*receive.link);
  // A reduction's target has to pass through the cache anyway.
  const bool in_target = receive.step && receive.step->operand.origin() != receive.buffer.origin();
  while (receive.moved < receive.bytes) {
    const uint64_t bytes = std::min(kSlice, receive.bytes - receive.moved);
    const std::span<std::byte> slice =
        in_target ? std::span(receive.buffer.origin() + receive.moved, bytes) : Scratch(0, bytes);
    if (!sender.Read(OfferedBuffer(receive.offer), receive.moved, slice)) return false;
    Deliver(actor, receive, receive.moved, slice);
    receive.moved += slice.size();
  }
  return true;
}

// In an exchange the sender has a copy of its own to make, and sharing would only cut both in two.
// For a short copy it would come too late, all the more if it takes turns.
bool MayShare(const Actor& actor, const Operation& receive) {
  return IsPlain(receive) && receive.link->offers == 0 &&
         receive.bytes > (actor.TakesTurns() ? kLargestShare : kLargestUnshared);
}

// Its target does not stay in a cache, so help always pays, and a trial without it would cost much.
bool IsHuge(const Operation& receive) { return receive.bytes > kLargestShare; }

bool CopyDirectly(Actor& actor, Operation& receive) {
  const bool is_forced = actor.site().node().options.protocol.has_value();
  const bool shares =
      receive.path == Path::kShared || (!is_forced && IsHuge(receive) && MayShare(actor, receive));
  receive.protocol = shares ? Protocol::kSharedCma : Protocol::kCma;
  if (shares) return CopyTogether(actor, receive);
  return IsPlain(receive) ? CopyAlone(receive) : CopyInSlices(actor, receive);
}

// Whether the rank is in MPI, awake or asleep.
bool IsWaiting(const Endpoint& endpoint) {
  return endpoint.baton.held() ||
         endpoint.sleepers.load(std::memory_order_relaxed) != 0;  // A hint.
}

// In an exchange, the later of the two ranks follows the other.
std::optional<Path> PathToFollow(const Actor& actor, const Operation& receive) {
  const Link& link = *receive.link;
  if (!link.IsSending() || actor.endpoint().self < link.peer) return std::nullopt;
  return receive.offer.favours_stream[ChooserIndex(receive)] ? Path::kStream : Path::kDirect;
}

Path ChoosePath(Actor& actor, Operation& receive) {
  const Link& link = *receive.link;
  if (!actor.knows_pids() || link.unreachable) return Path::kStream;
  if (const std::optional<Protocol> forced = actor.site().node().options.protocol) {
    if (forced == Protocol::kPipeline) return Path::kStream;
    return forced == Protocol::kSharedCma && IsPlain(receive) ? Path::kShared : Path::kDirect;
  }
  if (receive.bytes <= kLargestNeverDirect) return Path::kStream;
  const bool may_share = MayShare(actor, receive);
  const Path direct = may_share ? Path::kShared : Path::kDirect;
  // A sender that has gone off to compute would need the worker to stream for it.
  const Endpoint& sender = *link.endpoint;
  if (sender.mailbox.adopted.load(std::memory_order_relaxed)) return direct;
  // One that waits can place the data with a plain copy, which is even worth waking it for.
  if (receive.buffer.space == Space::kSegment && !receive.step && IsWaiting(sender)) {
    return Path::kStream;
  }
  // A stream takes a further turn of each rank. A series of messages shares that, but in a
  // collective other ranks wait for the same sender meanwhile, which timing does not show.
  if (actor.TakesTurns() && !receive.offer.in_series && receive.parent) return direct;
  if (receive.offer.to_many) return direct;
  const Path path =
      ChooserFor(actor, receive)
          .Choose(receive.bytes, may_share && !IsHuge(receive), PathToFollow(actor, receive));
  // Only a path that needs the sender is worth the cache miss of looking whether it is there.
  // A series is worth waking it for.
  if (path != Path::kDirect && !(actor.TakesTurns() ? IsWaiting(sender) : sender.baton.held())) {
    return direct;
  }
  receive.started_at = shm::MonotonicNanoseconds();
  receive.delivering = 0;
  receive.shares_core = actor.TakesTurns() || link.IsSending();
  return path;
}

}  // namespace

void SendDone(Actor& actor, Link& link, uint64_t send, bool cancelled) {
  auto& done = actor.Compose<DoneRecord>(link);
  done.cancelled = cancelled;
  done.send = send;
  actor.Send(link, done);
}

void StartTransfer(Actor& actor, Operation& receive) {
  Link& link = *receive.link;
  const Offer& offer = receive.offer;
  if (link.lost) return actor.Strike(receive, Fault::kLost);
  actor.endpoint().under_way.Add(receive);
  receive.started_at = 0;
  receive.phase = Phase::kCopying;
  receive.protocol = Protocol::kInPlace;
  if (receive.bytes == 0) return Finish(actor, receive);
  if (!actor.is_rank() || !link.endpoint) return Pull(actor, receive);
  if (!offer.contiguous) {
    if (offer.space != Space::kSegment || !IsPlain(receive)) return Pull(actor, receive);
    const Operation& send = *shm::Ref<Operation>(offer.send);
    Pack(*send.buffer.layout, send.buffer.origin(), send.skip, receive.bytes,
         receive.buffer.origin() + receive.skip);
    return Finish(actor, receive);
  }
  if (offer.space == Space::kSegment || link.peer == actor.endpoint().self) {
    Deliver(actor, receive, 0, {OfferedBuffer(offer).origin(), receive.bytes});
    return Finish(actor, receive);
  }
  receive.path = ChoosePath(actor, receive);
  if (receive.path == Path::kStream) {
    return Pull(actor, receive,
                receive.started_at != 0 && ChooserFor(actor, receive).FavoursStream(receive.bytes));
  }
  if (CopyDirectly(actor, receive)) {
    // In a series the sender's share overlaps the next message, and its report stands behind all.
    if (offer.in_series && receive.started_at != 0) ReportTime(actor, receive);
    OnDelivered(actor, receive, 0);
  } else {
    link.unreachable = true;
    FallBackToStream(actor, receive);
  }
}

void OnData(Actor& actor, const DataRecord& record) {
  Operation& receive = *shm::Ref<Operation>(record.receive);
  const std::span<const std::byte> data = Payload(record);
  // With no fragment, it says that the sender has put all of the data in place.
  if (data.empty()) {
    receive.protocol = Protocol::kInPlace;
    return Finish(actor, receive);
  }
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
    FallBackToStream(actor, receive);
  } else {
    OnDelivered(actor, receive, record.bytes);
  }
}

void OnDelivered(Actor& actor, Operation& receive, uint64_t bytes) {
  if (receive.phase == Phase::kStreaming) RefundStream(actor, *receive.link, bytes);
  receive.moved += bytes;
  if (receive.moved == receive.bytes) Finish(actor, receive);
}

}  // namespace mpid::ops
