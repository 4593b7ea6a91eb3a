#include "daemon/net/direct_accesses.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "daemon/net/lanes.h"
#include "ops/endpoint/forget.h"
#include "ops/rma/window.h"
#include "ops/untrusted.h"

namespace mpid::daemon {
namespace {

ops::AnswerRecord AnswerTo(const ops::AccessRecord& record, ops::Fault fault = ops::Fault::kNone) {
  return {.fault = fault,
          .bytes = record.bytes,
          .operation = record.operation,
          .offset = record.offset};
}

template <typename Answer>
Batch Framed(ops::ProcessId target, ops::ProcessId origin, const Answer& answer) {
  Batch batch;
  AppendFrame({target, origin, ops::RecordKind::kAnswer,
               std::as_bytes(std::span(&answer, 1)).subspan(sizeof(shm::Record))},
              batch);
  return batch;
}

}  // namespace

std::optional<KeyRequest> KeyRequest::In(const Frame& frame) {
  ops::AccessRecord record{};
  std::ranges::copy(frame.body.first(sizeof record - sizeof(shm::Record)),
                    reinterpret_cast<std::byte*>(&record) + sizeof(shm::Record));
  const bool borrows = record.action == ops::Action::kBorrowKey;
  if (!borrows && record.action != ops::Action::kReturnKey) return std::nullopt;
  return {{frame.from, frame.to, borrows, record.window, record.operation}};
}

std::optional<ops::WindowKey> DirectAccesses::LendKey(uint64_t peer, const KeyRequest& request) {
  ops::WindowKey key{.segment = reinterpret_cast<uintptr_t>(shm::segment_base)};
  const std::pair window(request.target, request.window);
  if (!loans_.contains(window)) {
    const auto* found =
        node_.EndpointOf(request.target)->window_signet.Find<ops::Window>(request.window);
    if (found == nullptr) ops::RefuseFrom(request.origin, "a request for the key to no window");
    if (found->lendable.bytes == 0) return std::nullopt;
    const shm::Ref<std::byte> start(static_cast<uint64_t>(found->lendable.displacement));
    auto exposure = transport_.Expose(peer, {start.get(), found->lendable.bytes});
    if (!exposure || exposure->key().size() > key.packed.size()) return std::nullopt;
    loans_[window].exposure = std::move(exposure);
  }
  Loan& loan = loans_[window];
  ++loan.borrowers;
  std::ranges::copy(loan.exposure->key(), key.packed.begin());
  return key;
}

Batch DirectAccesses::Serve(uint64_t peer, const KeyRequest& request) {
  const ops::AccessRecord record{.operation = request.operation};
  const auto answer = [&request](const auto& contents) {
    return Framed(request.target, request.origin, contents);
  };
  if (!request.borrows) {
    const auto loan = loans_.find({request.target, request.window});
    if (loan != loans_.end() && --loan->second.borrowers == 0) loans_.erase(loan);
    return answer(AnswerTo(record));
  }
  const std::optional<ops::WindowKey> key = LendKey(peer, request);
  if (!key) return answer(AnswerTo(record, ops::Fault::kRefused));
  struct WithKey {
    ops::AnswerRecord answer;
    ops::WindowKey key;
  };
  return answer(WithKey{AnswerTo(record), *key});
}

void DirectAccesses::Forget(std::span<const uint32_t> worlds) {
  std::erase_if(loans_,
                [worlds](const auto& loan) { return ops::IsAmong(loan.first.first, worlds); });
}

void DirectAccesses::Start(uint64_t peer, const ops::AccessRecord& record,
                           BlockTransport::Copy copy) {
  ops::WindowKey key;
  std::memcpy(&key, ops::Payload(record).last(sizeof key).data(), sizeof key);
  copy.far_address = key.segment + static_cast<uint64_t>(record.pieces().front().displacement);
  copy.key = key.packed;
  transport_.StartCopy(peer, std::move(copy));
}

// One that fails has lost its link, which ends the job.
void DirectAccesses::Put(uint64_t peer, ops::Cell& cell, std::function<void()> give_back) {
  const auto& record = ops::As<ops::AccessRecord>(cell.record());
  const std::span data(const_cast<std::byte*>(record.data()), record.bytes);
  Start(peer, record,
        {.near = BlockIn(cell, data),
         .on_end = [this, peer, answer = Framed(cell.to, cell.from, AnswerTo(record)),
                    give_back = std::move(give_back)](bool has_succeeded) {
           give_back();
           if (has_succeeded) inbound_.Distribute(LaneId::Of(peer).node, answer);
         }});
}

bool DirectAccesses::TryGet(uint64_t peer, ops::ProcessId origin, ops::ProcessId target,
                            const ops::AccessRecord& record) {
  const Block room = inbound_.FindRoom(sizeof(ops::AnswerRecord) + record.bytes, /*must=*/false);
  if (room.bytes.empty()) return false;
  (new (room.bytes.data()) ops::AnswerRecord(AnswerTo(record)))
      ->record.Stamp(static_cast<uint8_t>(ops::RecordKind::kAnswer), room.bytes.size());
  Start(peer, record,
        {.is_get = true,
         .near = {room.bytes.last(record.bytes), room.arena},
         .on_end = [=, this](bool has_succeeded) {
           has_succeeded ? inbound_.Deliver(LaneId::Of(peer).node, target, origin, room.bytes)
                         : inbound_.Drop(room.bytes);
         }});
  return true;
}

}  // namespace mpid::daemon
