// A window's synchronization calls, and which targets they allow this rank to access (MPI 5.0,
// 12.5). An access may take effect at once, so each call that opens an epoch waits until it is
// open.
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
  void Flush(int target);
  void FlushAll();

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
  void ReleaseLocks(const std::vector<int>& targets);

  Window& window_;
  Mode mode_ = Mode::kNone;
  // A fence opens an epoch only if accesses follow it.
  bool accessed_since_fence_ = false;
  std::vector<Hold> holds_;  // By target.
  int locks_ = 0;
  std::vector<int> started_;
  std::optional<std::vector<RefPtr<Request>>> completions_;  // While exposed.
};

}  // namespace mpid::lib
