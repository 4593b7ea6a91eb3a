#include "shm/home.h"

#include <algorithm>
#include <utility>

#include "shm/patience.h"

namespace mpid::shm {
namespace {

// A move takes two system calls, and a time slice if something computes there.
constexpr uint64_t kShortestRest = 2'000'000;
constexpr uint64_t kLongestRest = 1'000'000'000;
// Processes that sleep for less are about to need their CPU.
constexpr uint32_t kLooksBeforeLoan = 3;

}  // namespace

Home::Home(uint32_t place, uint32_t processes, AnyAwake any_awake)
    : place_(place), processes_(processes), any_awake_(std::move(any_awake)) {
  if (sched_getaffinity(0, sizeof cpus_, &cpus_) != 0) return;
  const auto cpus = static_cast<uint64_t>(CPU_COUNT(&cpus_));
  if (cpus == 1 || processes <= cpus) return;
  aim_ = CpuAt(place * cpus / processes);
}

int Home::CpuAt(uint64_t index) const {
  int cpu = kNone;
  for (uint64_t left = index + 1; left != 0;) left -= CPU_ISSET(++cpu, &cpus_);
  return cpu;
}

uint32_t Home::FirstPlaceAt(uint64_t index) const {
  const auto cpus = static_cast<uint64_t>(CPU_COUNT(&cpus_));
  return static_cast<uint32_t>((index * processes_ + cpus - 1) / cpus);
}

bool Home::IsVacant(int cpu) const {
  if (!CPU_ISSET(cpu, &cpus_)) return false;
  uint64_t index = 0;
  for (int lower = 0; lower < cpu; ++lower) index += CPU_ISSET(lower, &cpus_);
  return !any_awake_(FirstPlaceAt(index), FirstPlaceAt(index + 1));
}

int Home::ChooseCpu() {
  const auto cpus = static_cast<uint64_t>(CPU_COUNT(&cpus_));
  const uint64_t index = place_ * cpus / processes_;
  const uint32_t first = FirstPlaceAt(index);
  const int next = CpuAt((index + 1) % cpus);
  const bool gains = (place_ - first) % 2 == 1 && any_awake_(first, place_) && IsVacant(next);
  vacant_looks_ = gains ? std::min(vacant_looks_ + 1, kLooksBeforeLoan) : 0;
  return vacant_looks_ == kLooksBeforeLoan ? next : CpuAt(index);
}

void Home::Move() {
  const uint64_t now = MonotonicNanoseconds();
  if (now - looked_at_ < kShortestRest) return;
  looked_at_ = now;
  const int chosen = ChooseCpu();
  if (std::exchange(aim_, chosen) != chosen) rest_ = 0;
  const int here = sched_getcpu();
  if (here == aim_ || now - moved_at_ < rest_ || IsVacant(here)) return;
  // If the kernel has soon undone the last move, it probably has its reasons.
  rest_ = now - moved_at_ < 2 * rest_ ? std::min(2 * rest_, kLongestRest) : kShortestRest;
  moved_at_ = now;
  cpu_set_t given;
  // The program may have chosen other CPUs since.
  if (sched_getaffinity(0, sizeof given, &given) != 0 || !CPU_ISSET(aim_, &given)) return;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(aim_, &only);
  if (sched_setaffinity(0, sizeof only, &only) == 0) sched_setaffinity(0, sizeof given, &given);
}

}  // namespace mpid::shm
