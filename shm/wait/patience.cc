#include "shm/wait/patience.h"

#include <algorithm>
#include <cstddef>

namespace mpid::shm {
namespace {

constinit std::span<CpuWatch> shared_watches;

CpuWatch& WatchOfThisCpu() {
  return shared_watches[std::min(static_cast<size_t>(sched_getcpu()), shared_watches.size() - 1)];
}

}  // namespace

void Patience::ShareCores(std::span<CpuWatch> watches) { shared_watches = watches; }

void Patience::CheckIn() {
  Yields& own = Yields::OfThisThread();
  own.CheckInIfDue(own.clock.Now());
}

bool Patience::WasLost(uint64_t began, uint64_t ended) {
  if (shared_watches.empty()) return true;
  CpuWatch& watch = WatchOfThisCpu();
  watch.CheckIn(ended);
  return watch.HadGapSince(began);
}

Patience::Yields& Patience::Yields::OfThisThread() {
  thread_local Yields yields;
  return yields;
}

void Patience::Yields::CheckIn(uint64_t now) {
  next_check_in = now + tuning::kTimeSlice / 8;
  if (!shared_watches.empty()) WatchOfThisCpu().CheckIn(now);
}

}  // namespace mpid::shm
