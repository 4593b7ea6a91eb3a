#include "clientlib/rma/epochs.h"

#include <algorithm>
#include <utility>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/health.h"
#include "clientlib/p2p/operation_request.h"
#include "clientlib/p2p/send.h"
#include "clientlib/rma/window.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib {
namespace {

// Empty messages on the window's own communicator.
enum Signal : uint8_t { kPosted, kCompleted };

void Give(Signal signal, int to, Comm& comm) {
  lib::Abandon(StartSend(SendMode::kStandard, nullptr, 0, *Datatype::Named(NamedType::kByte), to,
                         signal, comm));
}

RefPtr<Request> Expect(Signal signal, int from, Comm& comm) {
  // With no datatype, so that tools do not take it for a receive of the program's.
  RefPtr<OperationRequest> request = MakeRef<OperationRequest>(&comm, nullptr);
  request->operation().PrepareReceive(PatternOf(comm, from, signal), {}, SenderOf(comm, from));
  request->Post();
  return request;
}

// An access that failed is reported, but must not leave the epoch open or other ranks waiting.
template <typename Close>
void FlushAndClose(Window& window, Traffic::Until until, Close close) {
  try {
    window.traffic().Flush(Traffic::kEveryTarget, until);
  } catch (const Error&) {
    close();
    throw;
  }
  close();
}

Traffic::Until UntilOfFlush(bool locally) {
  return locally ? Traffic::Until::kBuffersAreFree : Traffic::Until::kComplete;
}

}  // namespace

Epochs::Epochs(Window& window) : window_(window), holds_(static_cast<size_t>(window.size())) {}

void Epochs::FailClosed(int target) {
  Fail(ErrorClass::kRmaSync,
       "no epoch is open for target rank %d; call MPI_Win_fence, MPI_Win_start or MPI_Win_lock",
       target);
}

void Epochs::RequireNoAccess() const {
  const char* open = mode_ == Mode::kStarted     ? "MPI_Win_start"
                     : mode_ == Mode::kLocked    ? "MPI_Win_lock"
                     : mode_ == Mode::kLockedAll ? "MPI_Win_lock_all"
                     : accessed_since_fence_     ? "MPI_Win_fence"
                                                 : nullptr;
  if (open != nullptr) Fail(ErrorClass::kRmaSync, "the epoch of %s is still open", open);
}

void Epochs::RequireNone() const {
  RequireNoAccess();
  if (completions_) Fail(ErrorClass::kRmaSync, "the epoch of MPI_Win_post is still open");
}

void Epochs::RequirePassive() const {
  if (!is_passive()) {
    Fail(ErrorClass::kRmaSync, "win is not locked; call MPI_Win_lock or MPI_Win_lock_all");
  }
}

void Epochs::RequireLive(int target) const { RequireLive(std::vector{target}); }

void Epochs::RequireLive(const std::vector<int>& targets) const {
  if (!Troubled()) return;
  Comm& comm = window_.comm();
  RequireUnrevoked(comm);
  for (const int target : targets) {
    if (target != kProcNull && IsKnownLost(comm.peer(target))) FailLost(comm.peer(target));
  }
}

std::vector<int> Epochs::RanksOf(const Group& group) const {
  std::vector<int> ranks;
  for (int member = 0; member < group.size(); ++member) {
    if (ranks.emplace_back(window_.comm().group().RankOf(group[member])) == kUndefined) {
      Fail(ErrorClass::kGroup, "rank %d of group is not in the window's group", member);
    }
  }
  return ranks;
}

void Epochs::Fence(Assertions assertions) {
  accessed_since_fence_ = false;
  RequireNone();
  mode_ = assertions.no_succeed ? Mode::kNone : Mode::kFenced;
  FlushAndClose(window_, Traffic::Until::kComplete,
                [this] { AwaitAllRanks(window_.comm(), ops::coll::Kind::kWinFence); });
}

void Epochs::Post(const Group& origins, Assertions assertions) {
  if (completions_) RequireNone();
  const std::vector<int> ranks = RanksOf(origins);
  completions_.emplace();
  for (const int origin : ranks) {
    completions_->push_back(Expect(kCompleted, origin, window_.comm()));
    if (!assertions.no_check) Give(kPosted, origin, window_.comm());
  }
}

void Epochs::Start(const Group& targets, Assertions assertions) {
  RequireNoAccess();
  started_ = RanksOf(targets);
  mode_ = Mode::kStarted;
  for (const int target : started_) {
    holds_[static_cast<size_t>(target)] = Hold::kWithoutLock;
    if (!assertions.no_check) Await(*Expect(kPosted, target, window_.comm()));
  }
}

void Epochs::Complete() {
  if (mode_ != Mode::kStarted) Fail(ErrorClass::kRmaSync, "MPI_Win_start has not been called");
  // The signal cannot overtake the accesses, so it need not wait for their answers.
  const Traffic::Until until =
      window_.traffic().MayEndEarly() ? Traffic::Until::kSent : Traffic::Until::kComplete;
  FlushAndClose(window_, until, [this] {
    mode_ = Mode::kNone;
    for (const int target : started_) {
      holds_[static_cast<size_t>(target)] = Hold::kNone;
      Give(kCompleted, target, window_.comm());
    }
  });
  RequireLive(started_);
}

bool Epochs::EndExposure(bool waits) {
  if (!completions_) Fail(ErrorClass::kRmaSync, "MPI_Win_post has not been called");
  std::vector<RefPtr<Request>>& awaited = *completions_;
  size_t next = 0;
  const auto ended = [&] {
    while (next < awaited.size() && awaited[next]->IsComplete()) ++next;
    return next == awaited.size();
  };
  if (waits) {
    Driver().WaitUntil(ended);
  } else if (!Driver().Test(ended)) {
    return false;
  }
  // Accesses that came before the signals may have been left to this rank.
  while (Driver().endpoint().rank_tasks.Front() != nullptr) Driver().CatchUp();
  const std::vector<RefPtr<Request>> signals = *std::exchange(completions_, std::nullopt);
  for (const RefPtr<Request>& signal : signals) Await(*signal);
  return true;
}

void Epochs::AwaitLatestLock() {
  if (Window* window = std::exchange(latest_lock_window_, nullptr)) {
    CallScope::LeaveRest(nullptr);
    window->traffic().AwaitLock(latest_lock_target_);
  }
}

void Epochs::Lock(LockType type, int target, Assertions assertions) {
  if (mode_ != Mode::kLocked) RequireNoAccess();
  if (target != kProcNull && IsOpen(target)) {
    Fail(ErrorClass::kRmaSync, "this rank has locked rank %d already", target);
  }
  if (Troubled()) RequireLive(target);
  mode_ = Mode::kLocked;
  ++locks_;
  if (target == kProcNull) return;
  holds_[static_cast<size_t>(target)] = assertions.no_check ? Hold::kWithoutLock : Hold::kLock;
  if (assertions.no_check) return;
  const ops::Action lock =
      type == LockType::kShared ? ops::Action::kLockShared : ops::Action::kLockExclusive;
  // A job that survives failures must hear of them here, and threads have no one order of calls.
  if (window_.IsRemote(target) && !JobSurvives() && !CallScope::concurrent()) {
    window_.traffic().AskForLock(target, lock);
    latest_lock_window_ = &window_;
    latest_lock_target_ = target;
    return CallScope::LeaveRest(AwaitLatestLock);
  }
  try {
    window_.traffic().Acquire(target, lock);
  } catch (const Error&) {
    holds_[static_cast<size_t>(target)] = Hold::kNone;
    if (--locks_ == 0) mode_ = Mode::kNone;
    throw;
  }
}

void Epochs::Unlock(int target) {
  if (mode_ != Mode::kLocked || !IsOpen(target)) {
    Fail(ErrorClass::kRmaSync, "this rank has not locked rank %d with MPI_Win_lock", target);
  }
  AwaitLatestLockUnlessOn(target);
  if (--locks_ == 0) mode_ = Mode::kNone;
  // The unlock cannot overtake the accesses, so one round trip serves for both.
  if (target != kProcNull) ReleaseLocks({target});
  window_.traffic().Flush(target);
  if (Troubled()) RequireLive(target);
}

void Epochs::LockAll(Assertions assertions) {
  RequireNoAccess();
  RequireUnrevoked(window_.comm());
  mode_ = Mode::kLockedAll;
  puts_locks_off_ = !assertions.no_check && !JobSurvives();
  if (assertions.no_check) return;
  try {
    AcquireAll();
  } catch (const Error&) {
    mode_ = Mode::kNone;
    ReleaseLocks(std::exchange(locked_, {}));
    throw;
  }
}

// It holds other locks already, so it must not wait behind ranks that are only waiting themselves:
// they may be waiting for one that wants what this rank has.
void Epochs::LockIfPutOff(int target) {
  Hold& hold = holds_[static_cast<size_t>(target)];
  if (mode_ != Mode::kLockedAll || !puts_locks_off_ || hold != Hold::kNone) return;
  hold = Hold::kLock;
  locked_.push_back(target);
  window_.traffic().AskForLock(target, ops::Action::kLockSharedFirst);
}

// Waiting for one lock while holding a later one could deadlock with another rank that does the
// same. So all are tried at once, and a wait for one gives back those after it.
void Epochs::AcquireAll() {
  Traffic& traffic = window_.traffic();
  const std::vector<int> targets = locked_ =
      puts_locks_off_ ? window_.ranks_on_node() : RanksOf(window_.comm().group());
  for (int first = 0; first < window_.size();) {
    std::vector<RefPtr<AccessRequest>> tries;
    for (const int target : targets) {
      if (target >= first)
        tries.push_back(traffic.StartAsking(target, ops::Action::kTryLockShared));
    }
    int refused = window_.size();
    std::vector<int> too_early;
    for (const RefPtr<AccessRequest>& attempt : tries) {
      const int target = attempt->target();
      if (!Traffic::Granted(*attempt)) {
        refused = std::min(refused, target);
        continue;
      }
      holds_[static_cast<size_t>(target)] = Hold::kLock;
      if (target > refused) too_early.push_back(target);
    }
    ReleaseLocks(too_early);
    if (refused == window_.size()) return;
    traffic.Acquire(refused, ops::Action::kLockShared);
    holds_[static_cast<size_t>(refused)] = Hold::kLock;
    first = refused + 1;
  }
}

void Epochs::ReleaseLocks(const std::vector<int>& targets) {
  window_.traffic().AwaitDirect(targets.size() == 1 ? targets.front() : Traffic::kEveryTarget);
  std::vector<RefPtr<AccessRequest>> unlocks;
  for (const int target : targets) {
    if (std::exchange(holds_[static_cast<size_t>(target)], Hold::kNone) == Hold::kLock) {
      unlocks.push_back(window_.traffic().StartAsking(target, ops::Action::kUnlock));
    }
  }
  for (const RefPtr<AccessRequest>& unlock : unlocks) {
    AwaitLatestLock();
    window_.traffic().AwaitLock(unlock->target());
    window_.traffic().ForgetLock(unlock->target());
    if (!Traffic::Granted(*unlock)) window_.traffic().NoteOutcome(unlock);
  }
}

void Epochs::UnlockAll() {
  if (mode_ != Mode::kLockedAll) Fail(ErrorClass::kRmaSync, "MPI_Win_lock_all has not been called");
  mode_ = Mode::kNone;
  ReleaseLocks(std::exchange(locked_, {}));
  window_.traffic().Flush(Traffic::kEveryTarget);
}

void Epochs::Flush(int target, bool locally) {
  RequirePassive();
  NoteAccess(target);
  window_.traffic().Flush(target, UntilOfFlush(locally));
  if (Troubled()) RequireLive(target);
}

void Epochs::FlushAll(bool locally) {
  RequirePassive();
  window_.traffic().Flush(Traffic::kEveryTarget, UntilOfFlush(locally));
  if (!Troubled()) return;
  std::vector<int> open = RanksOf(window_.comm().group());
  std::erase_if(open, [this](int target) { return mode_ != Mode::kLockedAll && !IsOpen(target); });
  RequireLive(open);
}

void Epochs::Abandon() {
  mode_ = Mode::kNone;
  accessed_since_fence_ = false;
  ReleaseLocks(RanksOf(window_.comm().group()));
  for (const RefPtr<Request>& signal :
       std::exchange(completions_, std::nullopt).value_or(std::vector<RefPtr<Request>>())) {
    signal->Cancel();
    signal->OnFree();
  }
}

}  // namespace mpid::lib
