// The shortcut for small blocking collectives on one node: see ops/engine/board.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "clientlib/coll/form.h"
#include "clientlib/comm/comm.h"
#include "clientlib/comm/health.h"
#include "ops/coll/plan.h"
#include "ops/coll/sum_order.h"
#include "ops/endpoint/rank_memory.h"
#include "ops/engine/board.h"
#include "ops/reduce/reduction.h"
#include "shm/doorbell.h"

namespace mpid::lib {

class Meeting final : public CommState {
 public:
  static constexpr Place kPlace = Place::kSlots;

  ~Meeting() override;

  // Null if this call must run a schedule. All members get the same answer for the same `bytes`.
  static Meeting* For(Comm& comm, uint64_t bytes) {
    Meeting& meeting = comm.state<Meeting>();
    if (bytes > ops::Board::SlotLimit(static_cast<uint32_t>(comm.size()))) return nullptr;
    return meeting.seat_ || meeting.TryOpen(comm) ? &meeting : nullptr;
  }

  void Barrier(Form form, ops::coll::Kind kind) {
    RequireIntact();
    seat_->Begin(PurposeOf(form, kind), 0);
    Meet(form, kind, 0);
  }
  // On elements without holes, with the same bits as the schedule would give.
  void Allreduce(Form form, const void* own, void* result, uint64_t count, uint64_t bytes,
                 ops::Reduction reduction) {
    RequireIntact();
    seat_->Begin(PurposeOf(form, ops::coll::Kind::kAllreduce, reduction.op), bytes);
    ops::CopyBytes(seat_->slot(rank_), static_cast<const std::byte*>(own), bytes);
    Meet(form, ops::coll::Kind::kAllreduce, bytes);
    static_assert(ops::Board::SlotLimit(2) <= ops::coll::SumOrder::kMostBytes);
    order_.Sum(
        reduction, [this](int member) { return seat_->slot(static_cast<uint32_t>(member)); },
        result, count);
  }

 private:
  static constexpr uint32_t PurposeOf(Form form, ops::coll::Kind kind, ops::ReduceOp op = {}) {
    return static_cast<uint32_t>(ops::coll::CollectiveTag(kind, static_cast<int>(op), 0, form));
  }

  bool TryOpen(Comm& comm);
  // A member that was lost cannot have finished a meeting that is not full, so there is no need to
  // wait until its loss is overdue. A rank that has left one early must never touch the board
  // again.
  void RequireIntact() const {
    if (Troubled()) [[unlikely]] {
      HealthOf(*comm_).RequireIntact();
    }
  }
  void Meet(Form form, ops::coll::Kind kind, uint64_t bytes) {
    if (!seat_->Arrive()) return AwaitOthers(form, kind, bytes);
    for (shm::Doorbell* bell : other_bells_) bell->Ring();
  }
  void AwaitOthers(Form form, ops::coll::Kind kind, uint64_t bytes);

  Comm* comm_ = nullptr;
  uint64_t calls_ = 0;
  uint32_t rank_ = 0;
  ops::coll::SumOrder order_;
  std::optional<ops::Board::Seat> seat_;
  std::vector<shm::Doorbell*> other_bells_;
};

}  // namespace mpid::lib
