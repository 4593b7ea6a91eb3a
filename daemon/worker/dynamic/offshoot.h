// A world that is spawned onto hosts where its parents' job has no worker. It runs as a job of its
// own, for which the parents' first worker does what mpiexec would.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "daemon/worker/tree/link.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class Offshoot {
 public:
  // `report` gets its output and warnings, as those of world `number`.
  Offshoot(os::EventLoop& loop, uint32_t number, std::function<void(const v1::Report&)> report)
      : number_(number), report_(std::move(report)), link_(loop) {}

  absl::Status Start(const v1::Assignment& job);
  void Send(const v1::Order& order) { link_.Send(order); }
  void SetPaused(bool paused);

  // Null until it has ended.
  const v1::Outcome* outcome() const { return link_.is_open() ? nullptr : &outcome_; }

 private:
  void OnReport(const v1::Report& report);

  const uint32_t number_;
  const std::function<void(const v1::Report&)> report_;
  Link link_;
  bool paused_ = false;
  uint64_t output_owed_ = 0;
  v1::Outcome outcome_;
};

// How a job that `spec`'s spawns starts its workers.
v1::Launch LaunchOfOffshoot(const v1::JobSpec& spec);

}  // namespace mpid::daemon
