// Notices that a job hangs, and says why. It runs in the first node's worker.
//
//   a rank has slept for half a second  ->  it tells its worker
//   all of a node's ranks have          ->  the worker tells this
//   all nodes have                      ->  this takes snapshots, a second apart
//
// So it costs a running job nothing, and once it has spoken, a hung job has no timer either.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>

#include "daemon/inspect/queries.h"

namespace mpid::daemon {

class HangWatch {
 public:
  HangWatch(const Scene& scene, Queries& queries) : scene_(scene), queries_(queries) {}

  void OnNodeStalled(uint32_t node);
  // The job is ending, so ranks may be left waiting.
  void Stop();

  uint64_t deadlocks() const { return deadlocks_; }

 private:
  using Clock = os::EventLoop::Clock;

  // A state in which every rank waits, and nothing is in flight.
  struct Standstill {
    uint64_t motion;
    Clock::time_point since;
    bool reported = false;
  };

  void LookAfter(Clock::duration pause);
  void Look();
  void OnSnapshot(const v1::Findings& waits);
  // Returns how soon to look again, if at all.
  std::optional<Clock::duration> OnStandstill(const v1::Findings& waits, bool certain);
  void ReportDeadlock(const v1::Findings& waits);
  void ReportSuspicion(const v1::Findings& waits);

  const Scene& scene_;
  Queries& queries_;
  std::set<uint32_t> stalled_nodes_;
  bool has_news_ = false;  // Since the last look began.
  bool looking_ = false;
  bool stopped_ = false;
  Clock::time_point last_look_;
  os::Subscription timer_;
  std::optional<Standstill> standstill_;
  bool has_suspected_ = false;
  uint64_t deadlocks_ = 0;
};

}  // namespace mpid::daemon
