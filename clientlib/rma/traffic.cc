#include "clientlib/rma/traffic.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "clientlib/rma/window.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

AccessRequest::AccessRequest(Window& window, int target, ops::Action action)
    : Request(&window), target_(target), access_(RankPool().New<ops::Access>(action)) {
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

void Traffic::Post(const RefPtr<AccessRequest>& request) {
  // A program that never flushes is slowed, not buffered without end.
  constexpr size_t kMostPending = 4096;
  request->Post(window_.comm().peer(request->target()));
  pending_.push_back(request);
  if (pending_.size() % 64 == 0) Driver().CatchUp();
  if (pending_.size() > kMostPending) {
    const RefPtr<AccessRequest> oldest = pending_.front();
    Driver().WaitUntil([&oldest] { return oldest->IsComplete(); });
  }
  while (!pending_.empty() && pending_.front()->IsComplete()) DropOldest();
}

void Traffic::LetOthersRun() {
  synchronizations_ = 0;
  Driver().Test([] { return false; });
}

void Traffic::DropOldest() {
  NoteOutcome(pending_.front());
  pending_.pop_front();
}

void Traffic::AwaitPending(int target) {
  // A copy, since other threads may post and flush during the wait.
  std::vector<RefPtr<AccessRequest>> awaited;
  std::copy_if(pending_.begin(), pending_.end(), std::back_inserter(awaited),
               [target](const RefPtr<AccessRequest>& request) {
                 return target == kEveryTarget || request->target() == target;
               });
  size_t next = 0;
  Driver().WaitUntil(
      [&] {
        while (next < awaited.size() && awaited[next]->IsComplete()) ++next;
        return next == awaited.size();
      },
      window_.epochs().is_passive() ? ops::RankDriver::Awaited::kPassiveTarget
                                    : ops::RankDriver::Awaited::kPeer);
  std::erase_if(pending_, [this](const RefPtr<AccessRequest>& request) {
    if (!request->IsComplete()) return false;
    NoteOutcome(request);
    return true;
  });
  if (failed_) Await(*std::exchange(failed_, {}));
}

RefPtr<AccessRequest> Traffic::StartAsking(int target, ops::Action action,
                                           const ops::Buffer& region) {
  RefPtr<AccessRequest> request = MakeRef<AccessRequest>(window_, target, action);
  request->access().target = region;
  request->Post(window_.comm().peer(target));
  return request;
}

void Traffic::Acquire(int target, ops::Action lock) {
  const RefPtr<AccessRequest> request = StartAsking(target, lock);
  Driver().WaitUntil(
      [&] { return request->IsComplete() || (Troubled() && HealthOf(window_.comm()).revoked()); },
      ops::RankDriver::Awaited::kPassiveTarget);
  if (!request->IsComplete()) Ask(target, ops::Action::kWithdraw);
  Await(*request);
}

bool Traffic::Granted(AccessRequest& request) {
  Driver().WaitUntil([&request] { return request.IsComplete(); },
                     ops::RankDriver::Awaited::kPassiveTarget);
  return !request.failed();
}

}  // namespace mpid::lib
