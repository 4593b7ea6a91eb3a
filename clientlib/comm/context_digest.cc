#include "clientlib/comm/context_digest.h"

#include "clientlib/comm/group.h"

namespace mpid::lib {
namespace {

uint64_t Bits(ops::ProcessId process) { return uint64_t{process.world} << 32 | process.rank; }

// With the constants of SplitMix64: each bit of `value` flips about half of the result's.
uint64_t Mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

}  // namespace

ContextDigest::ContextDigest(ops::Context parent)
    : left_(Bits(parent.creator)), right_(parent.serial) {
  Stir();
}

ContextDigest& ContextDigest::Add(uint64_t value) {
  left_ ^= value;
  Stir();
  return *this;
}

ContextDigest& ContextDigest::Add(ops::ProcessId process) { return Add(Bits(process)); }

ContextDigest& ContextDigest::Add(std::string_view text) {
  for (const char each : text) Add(static_cast<uint64_t>(each));
  return Add(text.size());
}

ContextDigest& ContextDigest::Add(const Group& group) {
  for (int rank = 0; rank < group.size(); ++rank) Add(group[rank]);
  return Add(group.size());
}

ops::Context ContextDigest::context() const {
  constexpr int kCounterBits = 63 - ops::Context::kPlaneBits;
  return ops::Context::Make({static_cast<uint32_t>(left_ >> 32), static_cast<uint32_t>(left_)},
                            uint64_t{1} << kCounterBits | right_ >> (64 - kCounterBits));
}

// A Feistel network, so different states stay different.
void ContextDigest::Stir() {
  constexpr uint64_t kRoundStep = 0x9e3779b97f4a7c15;
  for (uint64_t round = 1; round < 5; round += 2) {
    right_ ^= Mix(left_ + round * kRoundStep);
    left_ ^= Mix(right_ + (round + 1) * kRoundStep);
  }
}

}  // namespace mpid::lib
