#include "clientlib/coll/meeting.h"

#include "clientlib/coll/call.h"
#include "clientlib/coll/plain.h"
#include "clientlib/comm/health.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

// A board costs a broadcast and some memory, which a short-lived communicator would not repay.
constexpr uint64_t kCallsBeforeBoard = 8;
// Where each rank has a core, more of them queue for longer at the count than a tree takes.
constexpr int kMostMembersWithCores = 32;
constexpr int kMostMembers = 1024;

bool SuitsABoard(const Comm& comm) {
  if (DaemonProgress() || comm.is_inter() || comm.size() == 1 ||
      comm.size() > (NodeIsCrowded() ? kMostMembers : kMostMembersWithCores)) {
    return false;
  }
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (NodeOf(comm.peer(rank)) != NodeOf(Self())) return false;
  }
  return true;
}

// Boards of this rank's making that other ranks may still be reading.
std::vector<ops::Board*>& Retired() {
  static auto& boards = *new std::vector<ops::Board*>;
  return boards;
}

}  // namespace

Meeting::~Meeting() {
  if (!seat_) return;
  seat_->board().Leave();
  if (rank_ != 0) return;
  Retired().push_back(&seat_->board());
  std::erase_if(Retired(), [](ops::Board* board) { return board->TryDestroy(RankPool()); });
}

bool Meeting::TryOpen(Comm& comm) {
  if (++calls_ != kCallsBeforeBoard || !SuitsABoard(comm)) return false;
  comm_ = &comm;
  rank_ = static_cast<uint32_t>(comm.rank());
  shm::Ref<ops::Board> board;
  if (rank_ == 0) {
    board = shm::RefTo(&ops::Board::Create(RankPool(), static_cast<uint32_t>(comm.size())));
  }
  BcastBytes(&board, sizeof board, 0, comm);
  seat_.emplace(*board);
  order_ = ops::coll::SumOrder(comm.state<CollectiveState>().cohort.Everyone());
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank == comm.rank()) continue;
    other_bells_.push_back(&Driver().site().node().EndpointOf(comm.peer(rank))->mailbox.rank_bell);
  }
  return true;
}

// A member that was lost cannot have finished a meeting that is not full, so there is no need to
// wait until its loss is overdue. A rank that has left one early must never touch the board again.
void Meeting::RequireIntact() const {
  if (Troubled()) [[unlikely]] {
    HealthOf(*comm_).RequireIntact();
  }
}

void Meeting::Meet(ops::coll::Kind kind, uint64_t bytes) {
  if (seat_->Arrive()) {
    for (shm::Doorbell* bell : other_bells_) bell->Ring();
  } else {
    Driver().WaitUntil(
        [this] { return seat_->IsFull() || (Troubled() && HealthOf(*comm_).IsDisrupted()); },
        [&](ops::WaitRecord& record) {
          const uint32_t sequence = comm_->state<CollectiveState>().Sequence(Form::kBlocking);
          record.meets = true;
          record.meeting = {comm_->context(), ops::coll::CollectiveTag(kind, 0, sequence, false),
                            bytes};
        });
    if (!seat_->IsFull()) RequireIntact();
  }
}

void Meeting::Barrier() {
  RequireIntact();
  seat_->Begin(0, 0);
  Meet(ops::coll::Kind::kBarrier, 0);
}

void Meeting::Allreduce(const void* own, void* result, uint64_t bytes, ops::Reduction reduction) {
  RequireIntact();
  seat_->Begin(1 + static_cast<uint32_t>(reduction.op), bytes);
  ops::CopyBytes(seat_->slot(rank_), static_cast<const std::byte*>(own), bytes);
  Meet(ops::coll::Kind::kAllreduce, bytes);
  const uint64_t count = bytes / ops::ElementExtent(reduction.element);
  static_assert(ops::Board::SlotLimit(2) <= ops::coll::SumOrder::kMostBytes);
  order_.Sum(
      reduction, [this](int member) { return seat_->slot(static_cast<uint32_t>(member)); }, result,
      count);
}

}  // namespace mpid::lib
