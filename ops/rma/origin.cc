#include "ops/rma/origin.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace mpid::ops {
namespace {

constexpr size_t kMostPieces = 512;

// The next part of an access's target.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `pieces` is set as far as `count`.
struct Fragment {
  Fragment(const Operation& operation, uint64_t most_bytes) {
    const Access& access = *operation.access;
    bytes = access.target.bytes - operation.moved;
    if (MovesData(access.action) && bytes > most_bytes)
      bytes = most_bytes / access.unit * access.unit;
    if (!access.target.layout) {
      pieces[0] = {static_cast<int64_t>(access.target.address + operation.moved), bytes};
      return;
    }
    // Running out of pieces may have cut an element that has holes in two.
    while (List(access.target, operation.moved) % access.unit != 0) bytes -= bytes % access.unit;
  }

  uint64_t List(const Buffer& target, uint64_t offset) {
    Cursor cursor(*target.layout, offset);
    count = cursor.Next(pieces, bytes);
    for (Piece& piece : std::span(pieces).first(count)) {
      piece.displacement =
          static_cast<int64_t>(target.address + static_cast<uint64_t>(piece.displacement));
    }
    return bytes = cursor.offset() - offset;
  }

  uint64_t bytes;
  size_t count = 1;
  union {
    std::array<Piece, kMostPieces> pieces;  // In a union, so that it is not cleared.
  };
};

// Sends the next fragment, with the data in `loaded` if that is given. If the data is out of reach,
// it has the rank load it instead. False if nothing was sent.
bool SendFragment(Actor& actor, Link& link, Operation& operation, const Buffer* loaded = nullptr) {
  Access& access = *operation.access;
  const Fragment fragment(operation, actor.LargestFragment(link));
  const uint64_t piece_bytes = fragment.count * sizeof(Piece);
  const uint64_t data_bytes =
      access.checking
          ? 0
          : fragment.bytes * (access.source.bytes / std::max<uint64_t>(access.target.bytes, 1));
  const bool is_direct = access.key && link.TakesCell(fragment.bytes);
  const uint64_t payload = piece_bytes + data_bytes + (is_direct ? sizeof(WindowKey) : 0);
  if (loaded == nullptr && !actor.HasCellOrAwaits(link, payload)) return false;
  auto& record = actor.Compose<DirectRecord>(link, payload);
  if (data_bytes != 0 && !actor.Read(loaded != nullptr ? *loaded : access.source,
                                     loaded != nullptr ? 0 : operation.moved,
                                     {PayloadRoom(record) + piece_bytes, data_bytes})) {
    operation.awaits_rank_task = true;
    actor.AssignRankTask({.kind = RankTaskKind::kLoad,
                          .operation = shm::RefTo(&operation),
                          .buffer = access.source,
                          .offset = operation.moved,
                          .bytes = data_bytes});
    return false;
  }
  std::memcpy(PayloadRoom(record), fragment.pieces.data(), piece_bytes);
  record.action = access.checking ? Action::kCheck : access.action;
  record.reduction = access.reduction;
  record.piece_count = static_cast<uint32_t>(fragment.count);
  record.bytes = MovesData(access.action) ? static_cast<uint32_t>(fragment.bytes) : 0;
  record.window = access.window;
  record.operation = shm::RefTo(&operation).offset();
  record.offset = operation.moved;
  link.accessed += AccessCost(record.bytes);
  if (is_direct) {
    std::memcpy(PayloadRoom(record) + piece_bytes + data_bytes, access.key.get(),
                sizeof(WindowKey));
    actor.Send(link, record, payload);
  } else {
    actor.Send<AccessRecord>(link, record, payload);
  }
  ++operation.in_flight;
  ++operation.awaited;
  operation.moved += fragment.bytes;
  if (operation.moved == access.target.bytes && !access.checking) {
    link.accesses.PopFront();
    access.is_sent.store(true, std::memory_order_release);  // Pairs with the rank's load.
    if (!link.endpoint) actor.NoteNews();
  }
  return true;
}

void RetireFragment(Actor& actor, Link& link, Operation& operation) {
  Access& access = *operation.access;
  if (--operation.in_flight != 0 || operation.moved != access.target.bytes) return;
  if (access.checking && operation.fault == Fault::kNone) {
    access.checking = false;
    operation.moved = 0;
    return;
  }
  if (access.checking) link.accesses.PopFront();
  actor.Retire(operation);
}

}  // namespace

void SendAccesses(Actor& actor, Link& link) {
  while (!link.accesses.empty() && !link.lost) {
    Operation& operation = link.accesses.front();
    const Access& access = *operation.access;
    // A target answers at once, so what is asked of it should fit its cells.
    const uint64_t window = Fetches(access.action) && !link.endpoint ? tuning::kCellBytesOfRank / 2
                                                                     : link.limits().window;
    if (link.accessed >= window || operation.awaits_rank_task ||
        (access.checking && operation.moved == access.target.bytes) ||
        !SendFragment(actor, link, operation)) {
      return;
    }
  }
}

void StartAccess(Actor& actor, Operation& operation) {
  Link& link = actor.LinkTo(operation.peer);
  operation.link = shm::RefTo(&link);
  operation.moved = 0;
  operation.in_flight = 0;
  operation.awaited = 0;
  operation.awaits_rank_task = false;
  actor.endpoint().under_way.Add(
      operation,
      /*is_urgent=*/!link.endpoint && operation.access->target.bytes > tuning::kNetwork.eager);
  link.accesses.Append(operation);
  SendAccesses(actor, link);
}

void OnAnswer(Actor& actor, Link& link, const AnswerRecord& record) {
  Operation& operation = *shm::Ref<Operation>(record.operation);
  const Buffer& result = operation.access->result;
  const std::span<const std::byte> fetched = Payload(record);
  --operation.awaited;
  link.accessed -= AccessCost(record.bytes);
  operation.fault = std::max(operation.fault, record.fault);
  if (fetched.empty() || actor.Store(operation, result, record.offset, fetched)) {
    RetireFragment(actor, link, operation);
  }
  SendAccesses(actor, link);
}

void OnAccessRankTaskDone(Actor& actor, RankTask& task) {
  Operation& operation = *task.operation;
  Link& link = *operation.link;
  if (task.kind == RankTaskKind::kLoad) {
    operation.awaits_rank_task = false;
    const Buffer loaded = Buffer::InSegment(task.data(), task.bytes);
    SendFragment(actor, link, operation, &loaded);
  } else {
    RetireFragment(actor, link, operation);
  }
  SendAccesses(actor, link);
}

}  // namespace mpid::ops
