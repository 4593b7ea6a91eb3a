// Packs and unpacks short blocks, several to a vector register.
#pragma once

#include <cstdint>

namespace mpid::ops {

enum class Direction : uint8_t { kPack, kUnpack };

struct StridedBlocks {
  uint64_t address;
  uint64_t stride;
  uint64_t block_bytes;
  uint64_t count;
};

namespace shuffle {

inline constexpr uint64_t kLaneBytes = 4;
inline constexpr uint64_t kWidestStride = 16;  // That a masked load or store pays for.
inline constexpr uint64_t kFewestBlocks = 128;
// The packed side is usually a queue, whose lines are in another core's cache.
inline constexpr uint64_t kAhead = 1024;

uint64_t Move(Direction direction, const StridedBlocks& blocks, uint64_t packed);

}  // namespace shuffle

// Returns how many blocks it moved, from the first on: none where plain copies are as quick. It
// neither reads nor writes the memory between them.
inline uint64_t MoveByShuffles(Direction direction, const StridedBlocks& blocks, uint64_t packed) {
  return blocks.count >= shuffle::kFewestBlocks ? shuffle::Move(direction, blocks, packed) : 0;
}

}  // namespace mpid::ops
