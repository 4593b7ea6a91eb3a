// The accesses of one window that this rank has handed to the engine, until they are flushed.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "clientlib/core/error.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/request/request.h"
#include "clientlib/runtime/driver.h"
#include "ops/rma/access.h"

namespace mpid::lib {

class Window;

// An access is complete at the origin when it is complete at the target.
class AccessRequest final : public Request {
 public:
  AccessRequest(Window& window, int target, ops::Action action);
  ~AccessRequest() override;

  // Fill in the access, hold the types whose layouts it uses, and post it.
  ops::Access& access() const { return *access_; }
  // A small source is copied, so it may change at once.
  void SetSource(const ops::Buffer& source);
  void Hold(const Datatype* origin, const Datatype* result, const Datatype* target) {
    types_ = {origin, result, target};
  }
  void Post(ops::ProcessId to);

  int target() const { return target_; }
  bool failed() const { return operation_->fault != ops::Fault::kNone; }
  void Describe(Status& status) override;

 private:
  int target_;
  OwnedOperation operation_;
  ops::Access* access_;
  std::optional<PackedCopy> source_copy_;
  std::array<RefPtr<const Datatype>, 3> types_;
};

class Traffic {
 public:
  static constexpr int kEveryTarget = -1;

  explicit Traffic(Window& window) : window_(window) {}

  bool quiet() const { return pending_.empty(); }
  void Post(const RefPtr<AccessRequest>& request);

  // Waits for the accesses to `target`, and throws if one has failed.
  void Flush(int target) {
    if (!pending_.empty() || failed_) [[unlikely]] {
      AwaitPending(target);
    }
    Synchronize();
  }
  // The same, if there is nothing to wait for, to report or to let run.
  bool TryFlushAtOnce() {
    if (!pending_.empty() || failed_ || synchronizations_ == kSynchronizationsInTurn) return false;
    shm::FullFence();
    ++synchronizations_;
    return true;
  }
  // Orders this rank's loads and stores. Programs spin on it, so now and then it lets others run.
  void Synchronize() {
    shm::FullFence();
    if (synchronizations_++ == kSynchronizationsInTurn) LetOthersRun();
  }

  // For actions that move no data, and are not flushed.
  RefPtr<AccessRequest> StartAsking(int target, ops::Action action, const ops::Buffer& region = {});
  // False if the target refused.
  static bool Granted(AccessRequest& request);
  bool Ask(int target, ops::Action action, const ops::Buffer& region = {}) {
    return Granted(*StartAsking(target, action, region));
  }
  // Waits for a lock. Throws if that cannot come, or if the window is revoked meanwhile.
  void Acquire(int target, ops::Action lock);
  // Has the next flush report it, if it has failed and is the first to.
  void NoteOutcome(const RefPtr<AccessRequest>& request) {
    if (request->failed() && !failed_) failed_ = request;
  }

 private:
  static constexpr uint32_t kSynchronizationsInTurn = 64;

  void AwaitPending(int target);
  void LetOthersRun();
  void DropOldest();

  Window& window_;
  std::deque<RefPtr<AccessRequest>> pending_;
  RefPtr<AccessRequest> failed_;  // The first since the last flush.
  uint32_t synchronizations_ = 0;
};

}  // namespace mpid::lib
