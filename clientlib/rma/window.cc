#include "clientlib/rma/window.h"

#include <algorithm>
#include <cinttypes>
#include <numeric>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/health.h"
#include "clientlib/core/error.h"
#include "clientlib/env/memory.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/fork.h"
#include "clientlib/runtime/runtime.h"
#include "ops/nearest.h"
#include "shm/segment.h"

namespace mpid::lib {
namespace {

bool IsOnThisNode(const Comm& comm, int rank) { return NodeOf(comm.peer(rank)) == NodeOf(Self()); }

ops::Buffer Describe(void* base, int64_t size) {
  return ops::Nearest(ops::Buffer::InRank(base, static_cast<uint64_t>(size)));
}

void CheckArguments(WindowFlavor flavor, const void* base, int64_t size, int64_t unit,
                    const Comm& comm) {
  if (comm.is_inter()) Fail(ErrorClass::kComm, "comm is an intercommunicator");
  if (size < 0) Fail(ErrorClass::kSize, "size is %" PRId64 "; it cannot be negative", size);
  if (unit <= 0) Fail(ErrorClass::kDisp, "disp_unit is %" PRId64 "; it must be positive", unit);
  if (flavor == WindowFlavor::kCreate && base == nullptr && size != 0) {
    Fail(ErrorClass::kArg, "base is null, but size is %" PRId64, size);
  }
  for (int rank = 0; flavor == WindowFlavor::kShared && rank < comm.size(); ++rank) {
    if (!IsOnThisNode(comm, rank)) {
      Fail(ErrorClass::kRmaShared,
           "rank %d of comm is on another node; split it with MPI_COMM_TYPE_SHARED", rank);
    }
  }
}

}  // namespace

Window::Window(WindowFlavor flavor, Comm& comm)
    : flavor_(flavor),
      loads_and_stores_(!DaemonProgress()),
      size_(comm.size()),
      comm_(ChildOf(comm, comm.NextChild().context(), &comm.group())),
      parts_(static_cast<size_t>(comm.size())),
      epochs_(*this),
      traffic_(*this),
      hints_{{"no_locks", "false"},
             {"accumulate_ordering", "rar,raw,war,waw"},
             {"accumulate_ops", "same_op_no_op"},
             {"mpi_accumulate_granularity", "0"},
             {"same_size", "false"},
             {"same_disp_unit", "false"},
             {"alloc_shared_noncontig", "false"}} {
  HealthOf(*comm_).RevokeWith(comm);
}

RefPtr<Window> Window::Create(WindowFlavor flavor, void* base, int64_t size, int64_t unit,
                              const Info* info, Comm& comm) {
  CheckArguments(flavor, base, size, unit, comm);
  RequireUnrevoked(comm);
  RefPtr<Window> window = new Window(flavor, comm);
  window->SetHints(info);
  window->base_ = base;
  const bool has_memory = flavor == WindowFlavor::kAllocate ? window->Allocate(size, info)
                          : flavor == WindowFlavor::kShared ? window->AllocateShared(size, info)
                                                            : true;
  window->Expose(has_memory, size, unit);
  const std::vector<Part>& parts = window->parts_;
  const auto failed =
      std::find_if(parts.begin(), parts.end(), [](const Part& part) { return part.window == 0; });
  if (failed != parts.end()) {
    window->Dismantle();
    Fail(ErrorClass::kNoMem, "rank %td cannot get the window's memory; raise MPID_SEGMENT_MIB",
         failed - parts.begin());
  }
  window->NoteSynchronized();
  return window;
}

bool Window::IsRemote(int rank) const { return !IsOnThisNode(*comm_, rank); }

bool Window::Allocate(int64_t size, const Info* info) {
  try {
    base_ = allocated_ = AllocMem(size, info);
    return true;
  } catch (const Error&) {
    return false;  // Reported on every rank.
  }
}

bool Window::AllocateShared(int64_t size, const Info* info) {
  // Where the parts may lie apart, no two share a page.
  const bool apart = Hint(info, "alloc_shared_noncontig") == "true";
  const uint64_t room = shm::RoundUp(static_cast<uint64_t>(size), apart ? shm::kPageSize : 1);
  std::vector<uint64_t> rooms(parts_.size());
  AllgatherBytes(&room, sizeof room, rooms.data(), *comm_);
  const auto total = std::accumulate(rooms.begin(), rooms.end(), static_cast<__int128>(0));
  shm::Ref<std::byte> start;
  if (comm_->rank() == 0 && total <= INT64_MAX) {
    allocated_ = AllocMemToDivide(static_cast<uint64_t>(total), info);
    if (allocated_ != nullptr) start = shm::RefTo(static_cast<std::byte*>(allocated_));
  }
  BcastBytes(&start, sizeof start, 0, *comm_);
  base_ = start.get() + std::accumulate(rooms.begin(), rooms.begin() + comm_->rank(), uint64_t{0});
  if (apart && size == 0) base_ = nullptr;
  copied_at_fork_ = start && size != 0;
  if (copied_at_fork_) CopyAtFork(base_, static_cast<uint64_t>(size));
  return static_cast<bool>(start);
}

void Window::Expose(bool has_memory, int64_t size, int64_t unit) {
  const ops::Buffer memory = Describe(base_, has_memory ? size : 0);
  for (int rank = 0; rank < this->size(); ++rank) {
    if (!IsRemote(rank)) ranks_on_node_.push_back(rank);
  }
  is_on_one_node_ = std::ssize(ranks_on_node_) == this->size();
  const bool is_lendable =
      flavor_ == WindowFlavor::kAllocate && memory.space == ops::Space::kSegment;
  exposed_ = new (RankPool().Allocate(sizeof(ops::Window))) ops::Window{
      .space = memory.space,
      .takes_atomics = is_on_one_node_ && loads_and_stores_,
      .lendable = {static_cast<int64_t>(memory.address), is_lendable ? memory.bytes : 0}};
  Driver().endpoint().window_signet.Stamp(*exposed_);
  // The engine frees the list of regions, so it must come from the engine's pool.
  if (flavor_ != WindowFlavor::kDynamic) AskOwnPart(ops::Action::kAttach, memory);
  Driver().Expose(+1);
  const Part own{has_memory ? shm::RefTo(exposed_).offset() : 0, memory.address, size, unit,
                 memory.space};
  try {
    AllgatherBytes(&own, sizeof own, parts_.data(), *comm_);
  } catch (const Error&) {
    Close();
    throw;
  }
  for (const int rank : ranks_on_node_) {
    Part& part = parts_[static_cast<size_t>(rank)];
    if (part.space == ops::Space::kSegment) part.in_reach = shm::Ref<std::byte>(part.address).get();
  }
}

void Window::TellValgrind() const {
  for (const auto [start, end] : exposed_->regions.all()) {
    const ops::Buffer region{.address = start, .space = exposed_->space};
    ops::valgrind::NoteShared(region.origin(), end - start);
  }
  if (flavor_ != WindowFlavor::kShared) return;
  for (const Part& part : parts_) ops::valgrind::NoteShared(part.in_reach, part.size);
}

void Window::Free() {
  if (Troubled()) {
    ReadNotices();
    if (HealthOf(*comm_).IsDisrupted()) epochs_.Abandon();
  }
  epochs_.RequireNone();
  attributes_.DeleteAll(*this);
  traffic_.ReturnKeys();
  try {
    traffic_.Flush(Traffic::kEveryTarget);
    // Others may still be locking this rank's part.
    AwaitAllRanks(*comm_, ops::coll::Kind::kWinFree);
  } catch (const Error& error) {
    if (!IsInterruption(error)) throw;
    return Close();
  }
  Dismantle();
}

// Enough to keep others out of the program's memory. Unless all of them are known to have stopped,
// the window's own memory must stay, and its endpoint must go on answering.
void Window::Close() { AskOwnPart(ops::Action::kClose, {}); }

// It works whether or not the parts have been gathered.
void Window::AskOwnPart(ops::Action action, const ops::Buffer& memory) {
  parts_[static_cast<size_t>(comm_->rank())].window = shm::RefTo(exposed_).offset();
  traffic_.Ask(comm_->rank(), action, memory);
}

void Window::Dismantle() {
  Close();
  Driver().Expose(-1);
  ops::Signet::Erase(*exposed_);
  RankPool().Delete(exposed_);
  if (copied_at_fork_) StopCopyingAtFork(base_);
  FreeMem(allocated_);
}

void Window::RequireDynamic() const {
  if (flavor_ != WindowFlavor::kDynamic) {
    Fail(ErrorClass::kRmaFlavor, "win is not from MPI_Win_create_dynamic");
  }
}

void Window::Attach(void* base, int64_t size) {
  RequireDynamic();
  if (size < 0) Fail(ErrorClass::kSize, "size is %" PRId64 "; it cannot be negative", size);
  if (base == nullptr && size != 0) Fail(ErrorClass::kArg, "base is null");
  if (!traffic_.Ask(comm_->rank(), ops::Action::kAttach,
                    ops::Buffer::InRank(base, static_cast<uint64_t>(size)))) {
    Fail(ErrorClass::kRmaAttach, "the %" PRId64 " bytes at %p overlap attached memory", size, base);
  }
  ops::valgrind::NoteShared(base, size);
}

void Window::Detach(const void* base) {
  RequireDynamic();
  if (!traffic_.Ask(comm_->rank(), ops::Action::kDetach, ops::Buffer::InRank(base, 0))) {
    Fail(ErrorClass::kRmaRange, "base is %p, where no attached memory starts", base);
  }
}

void Window::QueryShared(int rank, int64_t& size, int64_t& unit, void*& base) const {
  if (flavor_ == WindowFlavor::kDynamic) Fail(ErrorClass::kRmaFlavor, "win is dynamic");
  if (rank == kProcNull) {
    rank = 0;
    while (rank < this->size() && part(rank).size == 0) ++rank;
    if (rank == this->size()) rank = 0;
  }
  base = rank == comm_->rank() ? base_ : part(rank).in_reach;
  size = base != nullptr ? part(rank).size : 0;
  unit = part(rank).unit;
}

// The hints are promises by the program. It is fine to hold them and not to make use of them.
void Window::SetHints(const Info* info) {
  for (Info::Entry& hint : hints_) {
    const std::optional<std::string_view> value = Hint(info, hint.key);
    const bool is_flag = hint.value == "true" || hint.value == "false";
    if (value && (!is_flag || value == "true" || value == "false")) hint.value = *value;
  }
}

RefPtr<Info> Window::Hints() const {
  RefPtr<Info> info = MakeRef<Info>(hints_);
  info->Set(kMemoryKindsKey, kMemoryKinds);
  return info;
}

}  // namespace mpid::lib
