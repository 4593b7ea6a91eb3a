#include "clientlib/rma/traffic.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "clientlib/rma/window.h"
#include "clientlib/runtime/runtime.h"
#include "tuning/tuning.h"

namespace mpid::lib {

AccessRequest::AccessRequest(Window& window, int target, ops::Action action)
    : Request(&window),
      target_(target),
      is_remote_(window.IsRemote(target)),
      access_(RankPool().New<ops::Access>(action)) {
  access_->window = window.part(target).window;
}

AccessRequest::~AccessRequest() { RankPool().Delete(access_); }

// That saves the worker a system call. Programs also reuse small buffers before they flush, which
// the standard forbids and other MPIs let pass.
void AccessRequest::SetSource(const ops::Buffer& source) {
  constexpr uint64_t kLargestCopied = 1024;
  const bool copies = source.bytes != 0 && source.bytes <= kLargestCopied;
  access_->source = copies ? source_copy_.emplace(source).buffer() : source;
}

void AccessRequest::Post(ops::ProcessId to) {
  operation_->PrepareAccess(to, shm::RefTo(access_));
  CompleteWith(&*operation_);
  Driver().Post(*operation_);
}

void AccessRequest::Describe(Status& /*status*/) {
  if (operation_->fault == ops::Fault::kLost && !IsKnownLost(operation_->peer)) {
    FailOn(source(), ErrorClass::kProcFailed,
           "rank %d of the window has failed, or a rank that held its exclusive lock", target_);
  }
  CheckInterruption(*operation_, source());
  if (operation_->fault == ops::Fault::kOutOfRange) {
    FailOn(source(), ErrorClass::kRmaRange,
           "an access to rank %d reaches memory that is not attached to the window", target_);
  }
}

bool Traffic::MayEndEarly() const {
  return window_.flavor() != WindowFlavor::kDynamic && !JobSurvives();
}

// The target keeps what comes before the lock is granted, and the link's window counts it.
bool Traffic::PassLock(const AccessRequest& request) {
  const auto asked = asked_locks_.find(request.target());
  if (asked == asked_locks_.end()) return true;
  const RefPtr<AccessRequest> lock = asked->second.request;
  asked->second.bytes_behind += ops::AccessCost(request.access().target.bytes);
  if (asked->second.bytes_behind > tuning::kNetwork.eager || request.access().checking) {
    AwaitOrWithdraw(*lock);
  }
  if (!lock->IsComplete()) return false;
  Await(*lock);
  ForgetLock(request.target());
  return true;
}

RefPtr<Request> Traffic::Post(const RefPtr<AccessRequest>& request) {
  // A program that never flushes is slowed, not buffered without end.
  constexpr size_t kMostPending = 4096;
  if (request->is_remote()) {
    window_.epochs().LockIfPutOff(request->target());
    if (PassLock(*request)) request->access().key = keys_.For(request->target(), request->access());
  }
  request->Post(window_.comm().peer(request->target()));
  pending_.push_back(request);
  pending_on_node_ += request->is_remote() ? 0 : 1;
  if (pending_.size() % 64 == 0) Driver().CatchUp();
  if (pending_.size() > kMostPending) {
    const RefPtr<AccessRequest> oldest = pending_.front();
    Driver().WaitUntil([&oldest] { return oldest->IsComplete(); });
  }
  while (!pending_.empty() && TryRetire(pending_.front())) pending_.pop_front();
  while (!using_buffers_.empty() && using_buffers_.front()->IsDoneWithBuffers()) {
    using_buffers_.pop_front();
  }
  if (!request->IsDoneWithBuffers()) {
    using_buffers_.push_back(request);
  } else if (request->is_remote() && MayEndEarly()) {
    return {};
  }
  return request;
}

void Traffic::LetOthersRun() {
  synchronizations_ = 0;
  Driver().Test([] { return false; });
}

bool Traffic::TryRetire(const RefPtr<AccessRequest>& request) {
  if (!request->IsComplete()) return false;
  NoteOutcome(request);
  pending_on_node_ -= request->is_remote() ? 0 : 1;
  return true;
}

void Traffic::AwaitPending(int target, Until until) {
  // A copy, since other threads may post and flush during the wait.
  std::vector<RefPtr<AccessRequest>> awaited;
  std::ranges::copy_if(until == Until::kBuffersAreFree ? using_buffers_ : pending_,
                       std::back_inserter(awaited), [target](const RefPtr<AccessRequest>& request) {
                         return target == kEveryTarget || request->target() == target;
                       });
  for (const RefPtr<AccessRequest>& request : awaited) {
    if (until == Until::kComplete || ops::Fetches(request->access().action)) {
      AwaitLock(request->target());
    }
  }
  const auto has_ended = [until](AccessRequest& request) {
    return until == Until::kComplete ? request.IsComplete()
           : until == Until::kSent   ? request.IsSent()
                                     : request.IsDoneWithBuffers();
  };
  size_t next = 0;
  Driver().WaitUntil(
      [&] {
        while (next < awaited.size() && has_ended(*awaited[next])) ++next;
        return next == awaited.size();
      },
      window_.epochs().is_passive() ? ops::RankDriver::Awaited::kPassiveTarget
                                    : ops::RankDriver::Awaited::kPeer);
  std::erase_if(using_buffers_, [](const auto& request) { return request->IsDoneWithBuffers(); });
  // Many may be pending that no local flush has to wait for, so it does not look at them all.
  if (until == Until::kBuffersAreFree && quiet() &&
      std::ranges::none_of(awaited,
                           [](const auto& one) { return one->IsComplete() && one->failed(); })) {
    while (!pending_.empty() && TryRetire(pending_.front())) pending_.pop_front();
  } else {
    std::erase_if(pending_, [this](const auto& request) { return TryRetire(request); });
  }
  if (failed_) Await(*std::exchange(failed_, {}));
}

void Traffic::AwaitDirect(int target) {
  if (!keys_.any_used()) return;
  // A copy, as in AwaitPending.
  for (const RefPtr<AccessRequest>& request : std::vector(pending_.begin(), pending_.end())) {
    if (request->access().key && (target == kEveryTarget || request->target() == target)) {
      Granted(*request);
    }
  }
}

void Traffic::ReturnKeys() {
  AwaitDirect(kEveryTarget);
  keys_.ReturnAll();
}

RefPtr<AccessRequest> Traffic::StartAsking(int target, ops::Action action,
                                           const ops::Buffer& region) {
  RefPtr<AccessRequest> request = MakeRef<AccessRequest>(window_, target, action);
  request->access().target = region;
  request->Post(window_.comm().peer(target));
  return request;
}

void Traffic::AwaitOrWithdraw(AccessRequest& lock) {
  Driver().WaitUntil(
      [&] { return lock.IsComplete() || (Troubled() && HealthOf(window_.comm()).revoked()); },
      ops::RankDriver::Awaited::kPassiveTarget);
  if (!lock.IsComplete()) Ask(lock.target(), ops::Action::kWithdraw);
}

void Traffic::Acquire(int target, ops::Action lock) {
  const RefPtr<AccessRequest> request = StartAsking(target, lock);
  AwaitOrWithdraw(*request);
  Await(*request);
}

void Traffic::AskForLock(int target, ops::Action lock) {
  pending_.push_back(asked_locks_[target].request = StartAsking(target, lock));
}

void Traffic::AwaitLock(int target) {
  const auto asked = asked_locks_.find(target);
  if (asked == asked_locks_.end()) return;
  const RefPtr<AccessRequest> lock = asked->second.request;
  AwaitOrWithdraw(*lock);
}

bool Traffic::Granted(AccessRequest& request) {
  Driver().WaitUntil([&request] { return request.IsComplete(); },
                     ops::RankDriver::Awaited::kPassiveTarget);
  return !request.failed();
}

}  // namespace mpid::lib
