// What this rank knows of failed processes and revoked communicators. It learns of them from
// notices, which it reads while it waits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "clientlib/comm/comm.h"
#include "clientlib/core/error.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {

// False in a job in which nothing has been lost or revoked, which then needs no further check.
inline bool Troubled() { return Driver().endpoint().troubles.any(); }
// Whether the job goes on without a process that fails.
inline bool JobSurvives() { return Driver().site().node().options.survives; }

// The driver calls it with each notice.
void HearNotice(const ops::Notice& notice);
// Reads the notices that have arrived.
void ReadNotices();

bool IsKnownLost(ops::ProcessId process);
// Revokes it in this process only.
void RevokeHere(ops::Context context);
// For a new communicator: no collective works on it if a member was lost before.
void BanIfIncomplete(const Comm& comm);

class Health final : public CommState {
 public:
  static constexpr Place kPlace = Place::kHealth;

  explicit Health(Comm& comm) : comm_(comm) {}
  ~Health() override;

  bool revoked() const;
  // The members of both groups that are known to have failed. New ones are added at the end.
  const std::vector<ops::ProcessId>& failed();
  bool IsDisrupted() { return revoked() || !failed().empty(); }
  // Throws if it is.
  void RequireIntact();

  // How many of the first of those the program has acknowledged.
  size_t acknowledged() const { return acknowledged_; }
  void Acknowledge(size_t count);
  // Whether a receive from any source may be waiting for a process whose failure is not.
  bool SuspendsWildcards();

  uint64_t NextAgreement() { return ++agreements_; }

  // For a communicator that the program cannot name, and so could not revoke: a window's, a file's.
  void RevokeWith(const Comm& parent);

 private:
  friend void RevokeHere(ops::Context context);

  Comm& comm_;
  std::vector<ops::ProcessId> failed_;
  size_t losses_seen_ = 0;
  size_t acknowledged_ = 0;
  uint64_t agreements_ = 0;
  std::optional<ops::Context> parent_;
};

inline Health& HealthOf(Comm& comm) { return comm.state<Health>(); }

// For calls that would not find out from the engine.
void RequireUnrevoked(Comm& comm);

// Throws for Fault::kLost or Fault::kRevoked.
[[noreturn, gnu::cold]] void FailInterrupted(const ops::Operation& operation, ErrorSource* source);
inline void CheckInterruption(const ops::Operation& operation, ErrorSource* source) {
  if (ops::IsInterruption(operation.fault)) [[unlikely]] {
    FailInterrupted(operation, source);
  }
}
[[noreturn, gnu::cold]] void FailLost(ops::ProcessId process, ErrorSource* source = nullptr);

inline bool IsInterruption(const Error& error) {
  return error.code() == ErrorClass::kProcFailed || error.code() == ErrorClass::kRevoked;
}

}  // namespace mpid::lib
