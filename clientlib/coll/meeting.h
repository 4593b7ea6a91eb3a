// The shortcut for small blocking collectives on one node: see ops/engine/board.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "clientlib/comm/comm.h"
#include "ops/coll/plan.h"
#include "ops/coll/sum_order.h"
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

  void Barrier();
  // On elements without holes, with the same bits as the schedule would give.
  void Allreduce(const void* own, void* result, uint64_t bytes, ops::Reduction reduction);

 private:
  bool TryOpen(Comm& comm);
  void RequireIntact() const;
  void Meet(ops::coll::Kind kind, uint64_t bytes);

  Comm* comm_ = nullptr;
  uint64_t calls_ = 0;
  uint32_t rank_ = 0;
  ops::coll::SumOrder order_;
  std::optional<ops::Board::Seat> seat_;
  std::vector<shm::Doorbell*> other_bells_;
};

}  // namespace mpid::lib
