// The kernel pins each page that it copies between processes, which takes a third of the time. So a
// large buffer that a rank passes again and again is moved into huge pages, where it stands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/buffer.h"

namespace mpid::ops {

class HugePages {
 public:
  static constexpr uint64_t kPage = 2 << 20;
  // By then the small pages have cost about as much as the move does.
  static constexpr uint64_t kUsesBeforeMove = 8;

  void Allow() { allowed_ = true; }

  // Only pages that lie wholly in the buffer's data are moved.
  void NoteUse(const Buffer& buffer);

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t uses = 0;
    uint64_t moved = 0;  // Bytes.
  };

  Range& Remember(uint64_t start, uint64_t end);

  std::array<Range, 64> ranges_{};
  size_t oldest_ = 0;
  bool allowed_ = false;
};

}  // namespace mpid::ops
