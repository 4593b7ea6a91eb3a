#include "clientlib/coll/meeting.h"

#include "clientlib/coll/call.h"
#include "clientlib/coll/plain.h"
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

[[gnu::flatten]] void Meeting::AwaitOthers(Form form, ops::coll::Kind kind, uint64_t bytes) {
  Driver().WaitUntil(
      [this] { return seat_->IsFull() || (Troubled() && HealthOf(*comm_).IsDisrupted()); },
      [&](ops::WaitRecord& record) {
        const uint32_t sequence = comm_->state<CollectiveState>().Sequence(form);
        record.meets = true;
        record.meeting = {comm_->context(), ops::coll::CollectiveTag(kind, 0, sequence, form),
                          bytes};
      });
  if (!seat_->IsFull()) RequireIntact();
}

}  // namespace mpid::lib
