#include "ops/p2p/kernel_copy.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/endpoint/rank_memory.h"
#include "shm/clock.h"

namespace mpid::ops {
namespace {

constexpr uint64_t kBytes = 32 << 10;
constexpr uint64_t kDearInPlainCopies = 4;

// In nanoseconds, with warm caches. A copy that is refused takes for ever.
uint64_t TimeCopy(const RankMemory& memory, std::span<std::byte> both) {
  constexpr int kTries = 5;
  uint64_t best = UINT64_MAX;
  for (int i = 0; i < kTries; ++i) {
    const uint64_t start = shm::MonotonicNanoseconds();
    if (!memory.Read(Buffer::InRank(both.data(), kBytes), 0, both.last(kBytes))) return UINT64_MAX;
    best = std::min(best, shm::MonotonicNanoseconds() - start);
  }
  return best;
}

}  // namespace

bool KernelCopyIsDear() {
  static const bool kIsDear = [] {
    std::vector<std::byte> both(2 * kBytes);
    return TimeCopy(RankMemory::OfProcess(getpid()), both) >
           kDearInPlainCopies * TimeCopy(RankMemory::Own(), both);
  }();
  return kIsDear;
}

}  // namespace mpid::ops
