// Short messages that have queued up for receives which were posted in the same order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/endpoint/actor.h"
#include "ops/p2p/credit.h"
#include "ops/p2p/receive.h"

namespace mpid::ops {

// Whether a rank can give one of its receives so many bytes by a copy, and be done with it.
inline bool TakesPlainly(const Operation& receive, uint64_t bytes) {
  const Buffer& room = receive.buffer;
  const uint64_t extras =
      room.layout.offset() | receive.parent.offset() | receive.step.offset() | receive.skip;
  return bytes <= room.bytes && room.space == Space::kRank && extras == 0;
}

// Does what OnEager would for the records at the front of a channel, while each is one line and the
// earliest receive takes it plainly. False if there was none. It keeps the accounts once for all,
// which the worker may not: the rank would see receives done before they are counted.
inline bool MatchBacklog(Actor& actor, Channel& channel) {
  constexpr uint64_t kMostBytes = shm::kCacheLine - sizeof(EagerRecord);
  PostedReceives& posted = actor.endpoint().posted;
  shm::Ref<Operation> earliest = posted.EarliestIfInOrder();
  if (!earliest || !actor.is_rank()) return false;

  uint64_t all_bytes = 0;
  const auto match = [&](const shm::Record& front) {
    const auto& record = As<EagerRecord>(front);
    const std::span<const std::byte> data = Payload(record);
    Operation& receive = *earliest;
    if (data.size() > kMostBytes || !Fits(receive.key, record.key()) ||
        !TakesPlainly(receive, data.size())) [[unlikely]] {
      return false;
    }
    std::byte* target = receive.buffer.origin();
    earliest = receive.next;
    all_bytes += data.size();
    NoteMatch(receive, record.key(), data.size());
    CopyBytes(target, data.data(), data.size());
    receive.done.store(true, std::memory_order_release);  // Pairs with Operation::IsDone.
    return true;
  };
  const uint64_t count =
      channel.queue.PopLinesWhile(static_cast<uint8_t>(RecordKind::kEager),
                                  std::min<uint64_t>(tuning::kBurst, posted.size()), match);
  if (count == 0) return false;
  posted.DropEarliest(count, earliest);
  actor.Count(Work::kMatches, count);
  actor.endpoint().unfinished -= count;
  RefundEager(actor, *channel.back, all_bytes, count);
  return true;
}

}  // namespace mpid::ops
