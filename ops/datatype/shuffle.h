// Packs and unpacks blocks that lie close together, several to a vector register.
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
inline constexpr uint64_t kWidestStride = 16;
inline constexpr uint64_t kFewestBlocks = 128;

uint64_t Move(Direction direction, const StridedBlocks& blocks, uint64_t packed);

}  // namespace shuffle

// Returns how many blocks it moved, from the first on: none where plain copies are as quick. It
// neither reads nor writes the memory between them.
inline uint64_t MoveByShuffles(Direction direction, const StridedBlocks& blocks, uint64_t packed) {
  const bool suits = blocks.count >= shuffle::kFewestBlocks &&
                     blocks.stride <= shuffle::kWidestStride &&
                     blocks.block_bytes < blocks.stride &&
                     (blocks.stride | blocks.block_bytes) % shuffle::kLaneBytes == 0;
  return suits ? shuffle::Move(direction, blocks, packed) : 0;
}

}  // namespace mpid::ops
