#include "ops/p2p/kernel_copy.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "ops/endpoint/rank_memory.h"
#include "shm/clock.h"

namespace mpid::ops {
namespace {

constexpr uint64_t kBytes = 32 << 10;
// It is under 3 on an Intel Xeon, and from 3.6 to 7.4 on an AMD EPYC.
constexpr double kDearInPlainCopies = 3.25;

// In nanoseconds, with warm caches. A copy that is refused takes for ever.
template <typename Copy>
double TimeCopy(Copy copy) {
  constexpr int kTries = 8;
  uint64_t best = UINT64_MAX;
  for (int i = 0; i < kTries; ++i) {
    const uint64_t start = shm::MonotonicNanoseconds();
    if (!copy()) break;
    best = std::min(best, shm::MonotonicNanoseconds() - start);
  }
  return static_cast<double>(best);
}

}  // namespace

bool KernelCopyIsDear() {
  static const bool kIsDear = [] {
    std::vector<std::byte> both(2 * kBytes);
    const Buffer from = Buffer::InRank(both.data(), kBytes);
    const std::span<std::byte> to = std::span(both).last(kBytes);
    const RankMemory by_kernel = RankMemory::OfProcess(getpid());
    const double plain = TimeCopy([&] { return std::memcpy(to.data(), both.data(), kBytes); });
    return TimeCopy([&] { return by_kernel.Read(from, 0, to); }) > kDearInPlainCopies * plain;
  }();
  return kIsDear;
}

}  // namespace mpid::ops
