// The pages that some pools have claimed, so that all can go back once their owners have ended,
// whatever they had not freed. It lies in the segment.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "shm/page_map.h"
#include "shm/ref.h"
#include "shm/segment.h"

namespace mpid::shm {

class Ledger {
 public:
  // Readies it, unless that is done. The first call is by the segment's creator, and may throw.
  void Open();
  void Record(const std::byte* pages, uint64_t bytes, Use use) const;
  void Forget(const std::byte* pages, uint64_t bytes, Use use) const;
  // For the segment's creator. Nobody may use those pools, or any block from them, any more.
  void ReleaseAll();

 private:
  PageMap MapFor(Use use) const;

  std::array<Ref<std::byte>, 2> maps_;  // By Use.
};

}  // namespace mpid::shm
