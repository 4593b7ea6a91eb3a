#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace mpid::shm {

inline uint64_t MonotonicNanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

// The same for one thread, but up to 0.1 ms behind. The kernel's clock takes a tenth as long as a
// context switch if it is read just after one, so this counts the processor's ticks between
// readings.
class RoughClock {
 public:
  uint64_t Now() {
#if defined(__x86_64__)
    // Another CPU's counter may be behind, which wraps.
    const uint64_t ticks = __builtin_ia32_rdtsc() - ticks_when_read_;
    if (ticks >= kMostTicks) {
      read_ = MonotonicNanoseconds();
      ticks_when_read_ += ticks;
      return latest_ = std::max(latest_, read_);
    }
    return latest_ = std::max(latest_, read_ + ticks / kMostTicksInNanosecond);
#else
    return MonotonicNanoseconds();
#endif
  }

 private:
  static constexpr uint64_t kMostTicks = 1 << 17;
  static constexpr uint64_t kMostTicksInNanosecond = 4;

  uint64_t ticks_when_read_ = 0;
  uint64_t read_ = 0;
  uint64_t latest_ = 0;
};

}  // namespace mpid::shm
