// The worker's part in --trace and --profile: it empties the node's lanes towards mpiexec, and
// finds out how this node's clock differs from the first node's.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "os/event_loop.h"
#include "proto/v1/worker.pb.h"

namespace mpid::trace {
struct Hub;
struct Lane;
}  // namespace mpid::trace

namespace mpid::daemon {

class Tracer {
 public:
  struct Events {
    std::function<void(const v1::Report&)> report;
    std::function<bool()> congested;
  };

  Tracer(os::EventLoop& loop, const v1::Assignment& job, Events events);

  // Once there is a segment, and before any rank attaches.
  absl::Status Start();
  void Obey(const v1::ClockProbe& probe);
  // Passes on all that has been recorded so far.
  void Flush() { Drain(Extent::kAll); }
  // When the ranks have ended, and before the segment goes.
  void Finish();

 private:
  enum class Extent : uint8_t { kUntilCongested, kAll, kWithTotals };

  struct Source {
    trace::Lane* lane;
    uint32_t number;
  };

  void Probe();
  void Relay(uint32_t node, const v1::ClockProbe& probe) const;
  void Tick();
  void FindNewLanes();
  // False if there was nothing.
  bool Drain(Extent extent);
  void Send(const Source& source, bool with_totals);

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  Events events_;
  trace::Hub* hub_ = nullptr;
  const trace::Lane* newest_ = nullptr;
  std::deque<Source> sources_;  // The one that has waited longest is first.
  bool named_functions_ = false;
  os::Subscription timer_;

  int probes_left_ = 0;
  uint64_t shortest_round_trip_ = UINT64_MAX;
  std::optional<int64_t> clock_offset_;
};

}  // namespace mpid::daemon
