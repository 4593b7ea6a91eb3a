#include "clientlib/comm/context_digest.h"

#define XXH_INLINE_ALL  // libmpi links no further library.
#include <xxhash.h>

#include <array>
#include <bit>

#include "clientlib/comm/group.h"

namespace mpid::lib {

ContextDigest::ContextDigest(ops::Context parent)
    : low_(std::bit_cast<uint64_t>(parent.creator)), high_(parent.serial) {}

ContextDigest& ContextDigest::Add(uint64_t value) {
  const std::array words{low_, high_, value};
  const XXH128_hash_t hash = XXH3_128bits(words.data(), sizeof words);
  low_ = hash.low64;
  high_ = hash.high64;
  return *this;
}

ContextDigest& ContextDigest::Add(ops::ProcessId process) {
  return Add(std::bit_cast<uint64_t>(process));
}

ContextDigest& ContextDigest::Add(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(text.data(), text.size(), low_);
  return Add(hash.low64).Add(hash.high64);
}

ContextDigest& ContextDigest::Add(const Group& group) {
  for (int rank = 0; rank < group.size(); ++rank) Add(group[rank]);
  return Add(group.size());
}

ops::Context ContextDigest::context() const {
  constexpr int kCounterBits = 63 - ops::Context::kPlaneBits;
  return ops::Context::Make(std::bit_cast<ops::ProcessId>(low_),
                            uint64_t{1} << kCounterBits | high_ >> (64 - kCounterBits));
}

}  // namespace mpid::lib
