// Whether MPI may be called, and the scope of the calls that are legal even when it may not.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "clientlib/runtime/call_scope.h"

namespace mpid::lib {

enum class WorldPhase : uint8_t { kNotStarted, kRunning, kFinalized };

// Any thread may read it. Stores release, and pair with the loads that acquire.
inline std::atomic<WorldPhase> world_phase = WorldPhase::kNotStarted;
// Open sessions, and one more while the world model is running. None in a forked child.
inline int active_models = 0;

[[noreturn, gnu::cold]] void FailInactive();

inline void RequireActive() {
  if (active_models == 0) FailInactive();
}

// For calls that need only this process's own memory, which a forked child may make too.
inline bool was_active_at_fork = false;
inline void RequireActiveOrForked() {
  if (active_models == 0 && !was_active_at_fork) FailInactive();
}

// For calls that any thread may make at any time, such as those on info objects. While the library
// has no lock, they exclude each other with one of their own.
class AnytimeScope {
 public:
  // Only a call that `starts` the runtime is shown: the others may overlap the main thread's.
  explicit AnytimeScope(uint16_t function = 0, bool starts = false);
  AnytimeScope(const AnytimeScope&) = delete;
  AnytimeScope& operator=(const AnytimeScope&) = delete;
  ~AnytimeScope();

 private:
  bool locked_;
  std::optional<CallScope> call_;
};

}  // namespace mpid::lib
