#include "clientlib/comm/context_range.h"

#include <algorithm>

#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

constexpr int kBlockBits = 20;
// Sets counters in blocks apart from those that NewContext gives.
constexpr uint64_t kInBlock = uint64_t{1} << (63 - ops::Context::kPlaneBits);
// A block serves 512 duplicates, each of those 16, and each of those 16 again.
constexpr uint32_t kLargestPart = 2048;
constexpr uint32_t kFanOut = 16;

}  // namespace

ContextRange ContextRange::BlockOf(ops::Context seed) {
  const uint64_t counter = seed.serial >> ops::Context::kPlaneBits;
  if (counter >= kInBlock >> kBlockBits) {
    Fail(ErrorClass::kIntern, "a process has named %lu communicators, which is the limit", counter);
  }
  return {seed.creator, kInBlock | counter << kBlockBits, 1U << kBlockBits, kLargestPart};
}

ContextRange ContextRange::Take() {
  const ContextRange taken(creator_, first_, std::min(part_, size_),
                           std::max(part_ / kFanOut, kPerComm));
  first_ += taken.size_;
  size_ -= taken.size_;
  return taken;
}

}  // namespace mpid::lib
