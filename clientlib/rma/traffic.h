// The accesses of one window that this rank has handed to the engine, until they are flushed.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "clientlib/core/error.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/request/request.h"
#include "clientlib/rma/keys.h"
#include "clientlib/runtime/driver.h"
#include "ops/rma/access.h"

namespace mpid::lib {

class Window;

// It is complete when the target has answered.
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
  bool is_remote() const { return is_remote_; }
  // Whether later messages to the target cannot overtake it.
  bool IsSent() const { return access_->key ? operation_->IsDone() : HasLeft(); }
  bool IsDoneWithBuffers() const {
    return HasLeft() || (IsRemoteWrite() && (source_copy_ || access_->source.bytes == 0));
  }
  bool failed() const { return operation_->fault != ops::Fault::kNone; }
  void Describe(Status& status) override;

 private:
  bool IsRemoteWrite() const { return is_remote_ && !ops::Fetches(access_->action); }
  // On the node an answer costs so little that this waits for it.
  bool HasLeft() const {
    // Pairs with the engine's store.
    return operation_->IsDone() ||
           (IsRemoteWrite() && access_->is_sent.load(std::memory_order_acquire));
  }

  int target_;
  bool is_remote_;
  OwnedOperation operation_;
  ops::Access* access_;
  std::optional<PackedCopy> source_copy_;
  std::array<RefPtr<const Datatype>, 3> types_;
};

class Traffic {
 public:
  static constexpr int kEveryTarget = -1;

  explicit Traffic(Window& window) : window_(window), keys_(window) {}

  // Whether no access to a rank of this node is pending.
  bool quiet() const { return pending_on_node_ == 0; }
  // Gives the request back, unless it has nothing more to tell its caller.
  RefPtr<Request> Post(const RefPtr<AccessRequest>& request);

  enum class Until : uint8_t { kBuffersAreFree, kSent, kComplete };
  // Waits for the accesses to `target`, and throws if one has failed.
  void Flush(int target, Until until = Until::kComplete) {
    if (!IsSettled(until)) [[unlikely]] {
      AwaitPending(target, until);
    }
    Synchronize();
  }
  // The same, if there is nothing to wait for, to report or to let run.
  bool TryFlushAtOnce(Until until) {
    if (!IsSettled(until) || synchronizations_ == kSynchronizationsInTurn) return false;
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
  // Only asks for it. Short accesses follow at once, and a flush waits for it.
  void AskForLock(int target, ops::Action lock);
  // Waits for the answer to that. If it is a refusal, the next flush reports it.
  void AwaitLock(int target);
  void ForgetLock(int target) { asked_locks_.erase(target); }
  // Waits for the accesses to `target` that an unlock could overtake.
  void AwaitDirect(int target);
  // Before the window is freed.
  void ReturnKeys();
  // Whether a failure can be left for a later call to report.
  bool MayEndEarly() const;
  // Has the next flush report it, if it has failed and is the first to.
  void NoteOutcome(const RefPtr<AccessRequest>& request) {
    if (request->failed() && !failed_) failed_ = request;
  }

 private:
  static constexpr uint32_t kSynchronizationsInTurn = 64;

  struct AskedLock {
    RefPtr<AccessRequest> request;
    uint64_t bytes_behind = 0;
  };

  bool IsSettled(Until until) const {
    return (until == Until::kBuffersAreFree ? using_buffers_ : pending_).empty() && !failed_;
  }
  void AwaitPending(int target, Until until);
  void AwaitOrWithdraw(AccessRequest& lock);
  // False if the target may not have granted its lock yet.
  bool PassLock(const AccessRequest& request);
  void LetOthersRun();
  // False if it is still pending.
  bool TryRetire(const RefPtr<AccessRequest>& request);

  Window& window_;
  Keys keys_;
  std::deque<RefPtr<AccessRequest>> pending_;
  std::deque<RefPtr<AccessRequest>> using_buffers_;  // Those of them that did so when last seen.
  uint64_t pending_on_node_ = 0;
  std::map<int, AskedLock> asked_locks_;  // By target.
  RefPtr<AccessRequest> failed_;          // The first since the last flush.
  uint32_t synchronizations_ = 0;
};

}  // namespace mpid::lib
