// Whether a job can go on, by one snapshot of its waits. The nodes of a snapshot are not read at
// one instant, so it is only proof if the next has the same verdict and the same motion.
#pragma once

#include <cstdint>

#include "proto/v1/inspect.pb.h"

namespace mpid::diagnosis {

enum class Verdict : uint8_t {
  kRunning,    // Some rank is, or none waits.
  kUnsettled,  // No rank is known to be, but something is in flight, or a node did not answer.
  kOpen,       // All wait, but some for a process outside the job.
  kSuspected,  // All wait, but some have other threads.
  kDeadlock,
};

Verdict Judge(const v1::Findings& waits);
uint64_t MotionOf(const v1::Findings& waits);

// Whether each of its ranks has stalled or ended.
bool IsStalled(const v1::NodeFindings& node);

}  // namespace mpid::diagnosis
