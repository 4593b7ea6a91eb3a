// A window's synchronization calls, and which targets they allow this rank to access (MPI 5.0,
// 12.5). An access may take effect at once, so each call that opens an epoch waits until it is
// open. Locks on other nodes are the exception: there a wait would cost a round trip.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "clientlib/comm/group.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

class Window;

enum class LockType : uint8_t { kShared, kExclusive };

// The assertions that make a difference here.
struct Assertions {
  bool no_check = false;
  bool no_succeed = false;
};

class Epochs {
 public:
  explicit Epochs(Window& window);

  // False unless `target`, which may be kProcNull, can be accessed now.
  bool TryNoteAccess(int target) {
    if (mode_ == Mode::kFenced) return accessed_since_fence_ = true;
    return mode_ == Mode::kLockedAll || IsOpen(target);
  }
  void NoteAccess(int target) {
    if (!TryNoteAccess(target)) FailClosed(target);
    AwaitLatestLockUnlessOn(target);
  }

  bool is_passive() const { return mode_ == Mode::kLocked || mode_ == Mode::kLockedAll; }

  void Fence(Assertions assertions);

  void Post(const Group& origins, Assertions assertions);
  void Start(const Group& targets, Assertions assertions);
  void Complete();
  // MPI_Win_wait or MPI_Win_test. Whether the exposure epoch has ended.
  bool EndExposure(bool waits);

  void Lock(LockType type, int target, Assertions assertions);
  void Unlock(int target);
  void LockAll(Assertions assertions);
  void UnlockAll();
  // Before an access to another node. MPI_Win_lock_all leaves such a lock until now.
  void LockIfPutOff(int target);
  void Flush(int target, bool locally);
  void FlushAll(bool locally);

  void RequireNone() const;
  // For a window that is freed after a failure: gives up whatever epochs are open.
  void Abandon();

 private:
  enum class Mode : uint8_t { kNone, kFenced, kStarted, kLocked, kLockedAll };
  enum class Hold : uint8_t { kNone, kLock, kWithoutLock };

  bool IsOpen(int target) const {
    return target < 0 ? mode_ != Mode::kNone : holds_[static_cast<size_t>(target)] != Hold::kNone;
  }
  [[noreturn, gnu::cold]] static void FailClosed(int target);
  void RequireNoAccess() const;
  void RequirePassive() const;
  std::vector<int> RanksOf(const Group& group) const;
  // Loads and stores would not notice that their target has failed, so flushes look.
  void RequireLive(int target) const;
  void RequireLive(const std::vector<int>& targets) const;
  void AcquireAll();
  static void AwaitLatestLock();
  void AwaitLatestLockUnlessOn(int target) const {
    if (latest_lock_window_ != nullptr &&
        (latest_lock_window_ != &window_ || latest_lock_target_ != target)) [[unlikely]] {
      AwaitLatestLock();
    }
  }
  void ReleaseLocks(const std::vector<int>& targets);

  // The one lock of MPI_Win_lock that this rank may not hold yet. Every call waits for it first,
  // but for those on its own target, so no other rank can tell that MPI_Win_lock has not waited.
  static inline Window* latest_lock_window_ = nullptr;
  static inline int latest_lock_target_ = 0;

  Window& window_;
  Mode mode_ = Mode::kNone;
  // A fence opens an epoch only if accesses follow it.
  bool accessed_since_fence_ = false;
  std::vector<Hold> holds_;  // By target.
  int locks_ = 0;
  bool puts_locks_off_ = false;
  std::vector<int> locked_;  // The targets that MPI_Win_lock_all has asked.
  std::vector<int> started_;
  std::optional<std::vector<RefPtr<Request>>> completions_;  // While exposed.
};

}  // namespace mpid::lib
