// When a thread should do without yielding.
//
// Yielding to another waiter costs a microsecond. Yielding to a process that computes costs its
// whole time slice, whereas a sleeper that is woken runs at once. So after a slow yield, waits do
// without for about as long again as this has been going on. A ban also ends once it has covered
// several times as many waits as the one before, so that a phase of long computations does not slow
// the many short waits that follow it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tuning/tuning.h"

namespace mpid::shm {

// Times are in nanoseconds.
class YieldBan {
 public:
  // Each wait asks before it yields.
  bool Forbids(uint64_t now) {
    if (now >= until_) return false;
    if (++waits_ <= most_waits_) return true;
    until_ = now;
    return false;
  }

  void NoteSlowYield(uint64_t began, uint64_t ended) {
    if (began - until_ > until_ - slow_since_) {
      slow_since_ = began;
      waits_ = 0;
    }
    until_ = ended + std::clamp(ended - slow_since_, tuning::kTimeSlice, tuning::kLongestBackoff);
    most_waits_ = tuning::kYieldsToJudge + 4 * std::exchange(waits_, 0);
    quick_yields_ = 0;
  }
  void NoteQuickYield() {
    if (++quick_yields_ == tuning::kYieldsToJudge) *this = {};
  }

 private:
  uint64_t until_ = 0;
  uint64_t slow_since_ = 0;  // The start of a run of slow yields with no long gap in it.
  uint64_t waits_ = 0;       // That this ban has kept from yielding.
  uint64_t most_waits_ = 0;
  uint32_t quick_yields_ = 0;
};

}  // namespace mpid::shm
