#include "ops/engine/record_check.h"

#include <algorithm>

#include "ops/reduce/reduce.h"
#include "ops/rma/access.h"
#include "ops/rma/window.h"
#include "ops/untrusted.h"
#include "tuning/tuning.h"

namespace mpid::ops {
namespace {

bool HasSoundReduction(const AccessRecord& record) {
  const Reduction& reduction = record.reduction;
  if (static_cast<size_t>(reduction.element) >= kElementCount || reduction.op > ReduceOp::kNoOp) {
    return false;
  }
  const uint64_t element = PackedElementBytes(reduction.element);
  const bool has_holes = HasHoles(reduction.element);
  if (record.action == Action::kCompareSwap) {
    return record.piece_count == 1 && record.bytes == element && !has_holes;
  }
  const auto is_whole = [element](const Piece& piece) { return piece.bytes % element == 0; };
  return Takes(reduction.element, reduction.op) && record.bytes % element == 0 &&
         (has_holes || std::ranges::all_of(record.pieces(), is_whole));
}

uint64_t DataNeededBy(const AccessRecord& record) {
  if (record.action == Action::kCompareSwap) return 2 * uint64_t{record.bytes};
  const bool sends = record.action == Action::kPut ||
                     (Accumulates(record.action) && record.reduction.op != ReduceOp::kNoOp);
  return sends ? record.bytes : 0;
}

// Whether the pieces lie in the window is for the target to answer.
bool HasSoundShape(const AccessRecord& record) {
  const uint64_t payload = Payload(record).size();
  if (record.action > Action::kReturnKey || record.piece_count == 0 ||
      record.bytes > tuning::kNetwork.fragment ||
      !EndsBy(record.pieces().size_bytes(), DataNeededBy(record), payload)) {
    return false;
  }
  if (!MovesData(record.action)) return true;
  uint64_t left = record.bytes;
  for (const Piece& piece : record.pieces()) {
    if (piece.bytes == 0 || piece.bytes > left) return false;
    left -= piece.bytes;
  }
  return left == 0 && (!Accumulates(record.action) || HasSoundReduction(record));
}

class Checker {
 public:
  Checker(Endpoint& endpoint, Link& link) : endpoint_(endpoint), link_(link) {}

  // What is wrong with it, or null.
  const char* FlawOf(const shm::Record& record) const {
    const auto kind = static_cast<RecordKind>(record.kind());
    if (kind == RecordKind::kEager || kind > RecordKind::kAnswer) return nullptr;
    if (link_.endpoint) return "a record from a process of this node";
    switch (kind) {
      case RecordKind::kRts:
        return Unless(As<RtsRecord>(record), "an RTS for no possible message");
      case RecordKind::kCts:
        return Unless(As<CtsRecord>(record), "a CTS that no send awaits");
      case RecordKind::kData:
        return Unless(As<DataRecord>(record), "a fragment that no receive awaits");
      case RecordKind::kFin:
        return Unless(As<FinRecord>(record), "a FIN that no send awaits");
      case RecordKind::kCredit:
        return Unless(As<CreditRecord>(record), "a refund for more than was sent");
      case RecordKind::kCancel:
        return Unless(As<CancelRecord>(record), "a garbled cancellation");
      case RecordKind::kFetch:
        return Unless(As<FetchRecord>(record), "a request for data that no send has");
      case RecordKind::kFill:
        return Unless(As<FillRecord>(record), "data that differs in size from its RTS");
      case RecordKind::kAccess:
        return Unless(As<AccessRecord>(record), "an access that is garbled, or is to no window");
      case RecordKind::kAnswer:
        return Unless(As<AnswerRecord>(record), "an answer that no access awaits");
      default:
        return "a record that never leaves its node";
    }
  }

 private:
  template <typename Record>
  const char* Unless(const Record& record, const char* flaw) const {
    return IsSound(record) ? nullptr : flaw;
  }

  const Operation* Find(uint64_t name, OperationKind kind) const {
    const Operation* operation = endpoint_.under_way.Find(name, link_);
    return operation != nullptr && operation->kind == kind ? operation : nullptr;
  }
  const Operation* UnansweredSend(uint64_t name) const {
    const Operation* send = endpoint_.under_way.Find(name, link_);
    return send != nullptr && send->IsSend() && send->phase == Phase::kUnmatched ? send : nullptr;
  }

  static bool IsSound(const RtsRecord& record) {
    const Rendezvous& rts = record.rendezvous;
    return AreFlags(rts.contiguous, rts.in_series, rts.spares_memory, rts.starved,
                    rts.lacks_credit) &&
           rts.space <= Space::kSegment && rts.bytes <= INT64_MAX &&
           Payload(record).size() <= rts.bytes &&
           (!rts.starved || (rts.bytes <= tuning::kNetwork.eager && Payload(record).empty()));
  }
  bool IsSound(const CtsRecord& record) const {
    const Operation* send = UnansweredSend(record.send);
    return send != nullptr && AreFlags(record.in_place) && !record.in_place &&
           record.offset <= record.end && record.end <= send->buffer.bytes;
  }
  bool IsSound(const DataRecord& record) const {
    const Operation* receive = Find(record.receive, OperationKind::kReceive);
    const uint64_t bytes = Payload(record).size();
    return receive != nullptr && receive->phase == Phase::kPipelining && bytes != 0 &&
           bytes <= receive->awaited && EndsBy(record.offset, bytes, receive->bytes);
  }
  bool IsSound(const FinRecord& record) const {
    return UnansweredSend(record.send) != nullptr && AreFlags(record.cancelled);
  }
  bool IsSound(const CreditRecord& record) const {
    return record.pipeline <= link_.in_pipeline && record.eager <= UINT32_MAX;
  }
  static bool IsSound(const CancelRecord& record) { return AreFlags(record.once_closed); }
  bool IsSound(const FetchRecord& record) const {
    const Operation* send = UnansweredSend(record.send);
    return send != nullptr && !send->awaits_rank_task &&
           send->buffer.bytes <= tuning::kNetwork.eager;
  }
  bool IsSound(const FillRecord& record) const {
    const Message* rts =
        endpoint_.unexpected.FindRts(endpoint_.pool, shm::RefTo(&link_), record.send);
    return rts == nullptr ||
           (rts->rendezvous.starved && rts->rendezvous.bytes == Payload(record).size());
  }
  bool IsSound(const AccessRecord& record) const {
    return endpoint_.window_signet.Find<Window>(record.window) != nullptr && HasSoundShape(record);
  }
  bool IsSound(const AnswerRecord& record) const {
    const Operation* access = Find(record.operation, OperationKind::kAccess);
    const uint64_t fetched = Payload(record).size();
    return access != nullptr && access->awaited != 0 && record.fault <= Fault::kRevoked &&
           AccessCost(record.bytes) <= link_.accessed &&
           (fetched == 0 || EndsBy(record.offset, fetched, access->access->result.bytes));
  }

  Endpoint& endpoint_;
  Link& link_;
};

}  // namespace

bool CheckRecordFromNetwork(const Actor& actor, Link& link, const shm::Record& record) {
  const char* flaw = Checker(actor.endpoint(), link).FlawOf(record);
  if (flaw != nullptr && !link.lost) RefuseFrom(link.peer, flaw);
  return flaw == nullptr;
}

}  // namespace mpid::ops
