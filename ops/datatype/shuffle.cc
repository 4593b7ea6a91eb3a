// Only AVX-512 has masked loads and stores that are quick enough on every processor. Highway
// compiles this file once for each instruction set, by including it again.
#include "ops/datatype/shuffle.h"

#include <array>
#include <cstring>

#include "ops/datatype/block_copy.h"
#include "ops/instruction_sets.h"
#include "shm/fence.h"
#include "shm/ref.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/datatype/shuffle.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace mpid::ops::shuffle::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint32_t> kTag;
constexpr uint32_t kLanes = hn::MaxLanes(kTag);

uint32_t* LanesAt(uint64_t address) { return reinterpret_cast<uint32_t*>(address); }

uint64_t MoveVectors(Direction direction, const StridedBlocks& blocks, uint64_t packed) {
  const auto stride = static_cast<uint32_t>(blocks.stride / kLaneBytes);
  const auto length = static_cast<uint32_t>(blocks.block_bytes / kLaneBytes);
  const uint32_t per_vector = (kLanes - length) / stride + 1;

  std::array<uint32_t, kLanes> typed_lane{};   // Of each packed lane.
  std::array<uint32_t, kLanes> packed_lane{};  // Of each typed lane.
  uint64_t typed_bits = 0;
  uint32_t used = 0;
  for (uint32_t block = 0; block < per_vector; ++block) {
    for (uint32_t lane = block * stride; lane < block * stride + length; ++lane) {
      typed_bits |= uint64_t{1} << lane;
      packed_lane[lane] = used;
      typed_lane[used++] = lane;
    }
  }
  const auto typed_mask = hn::LoadMaskBits(kTag, reinterpret_cast<const uint8_t*>(&typed_bits));
  const auto packed_mask = hn::FirstN(kTag, used);

  const bool packing = direction == Direction::kPack;
  const auto lanes = hn::SetTableIndices(kTag, packing ? typed_lane.data() : packed_lane.data());
  const auto from_mask = packing ? typed_mask : packed_mask;
  const auto to_mask = packing ? packed_mask : typed_mask;
  const uint64_t from_step = per_vector * (packing ? blocks.stride : blocks.block_bytes);
  const uint64_t to_step = per_vector * (packing ? blocks.block_bytes : blocks.stride);
  uint64_t from = packing ? blocks.address : packed;
  uint64_t to = packing ? packed : blocks.address;
  const uint64_t vectors = blocks.count / per_vector;
#pragma GCC unroll 4
  for (uint64_t i = 0; i < vectors; ++i, from += from_step, to += to_step) {
    if (packing) {
      shm::PrefetchForWriting(LanesAt(to + kAhead));
    } else {
      __builtin_prefetch(LanesAt(from + kAhead));
    }
    const auto loaded = hn::MaskedLoad(from_mask, kTag, LanesAt(from));
    hn::BlendedStore(hn::TableLookupLanes(loaded, lanes), to_mask, kTag, LanesAt(to));
  }
  return vectors * per_vector;
}

}  // namespace
}  // namespace mpid::ops::shuffle::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace mpid::ops::shuffle {
namespace {

// Blocks of one word, on any processor: a line of them at a time, in half as many packed accesses
// or fewer.
template <typename Word, Direction kDirection>
uint64_t MoveWords(const StridedBlocks& blocks, uint64_t packed) {
  constexpr uint64_t kInLine = shm::kCacheLine / sizeof(Word);
  using Vector [[gnu::vector_size(16)]] = Word;
  const uint64_t lines = blocks.count / kInLine;
  const uint64_t stride = blocks.stride;
  uint64_t typed = blocks.address;
  for (uint64_t line = 0; line < lines; ++line, packed += shm::kCacheLine) {
    if constexpr (kDirection == Direction::kPack) {
      shm::PrefetchForWriting(AtAddress(packed + kAhead));
    } else {
      __builtin_prefetch(AtAddress(packed + kAhead));
    }
#pragma GCC unroll 4
    for (uint64_t at = 0; at < shm::kCacheLine; at += sizeof(Vector)) {
      Vector vector{};
      if (kDirection == Direction::kUnpack)
        std::memcpy(&vector, AtAddress(packed + at), sizeof vector);
#pragma GCC unroll 4
      for (uint64_t lane = 0; lane < sizeof(Vector) / sizeof(Word); ++lane, typed += stride) {
        Word word = vector[lane];
        if constexpr (kDirection == Direction::kPack) {
          std::memcpy(&word, AtAddress(typed), sizeof word);
          vector[lane] = word;
        } else {
          std::memcpy(AtAddress(typed), &word, sizeof word);
        }
      }
      if (kDirection == Direction::kPack)
        std::memcpy(AtAddress(packed + at), &vector, sizeof vector);
    }
  }
  return lines * kInLine;
}

template <typename Word>
uint64_t MoveWords(Direction direction, const StridedBlocks& blocks, uint64_t packed) {
  return direction == Direction::kPack ? MoveWords<Word, Direction::kPack>(blocks, packed)
                                       : MoveWords<Word, Direction::kUnpack>(blocks, packed);
}

}  // namespace

uint64_t Move(Direction direction, const StridedBlocks& blocks, uint64_t packed) {
#if HWY_TARGETS & HWY_AVX3
  if (blocks.stride <= kWidestStride && blocks.block_bytes < blocks.stride &&
      (blocks.stride | blocks.block_bytes) % kLaneBytes == 0 && HasAvx512()) {
    return N_AVX3::MoveVectors(direction, blocks, packed);
  }
#endif
  if (blocks.block_bytes == sizeof(uint64_t)) return MoveWords<uint64_t>(direction, blocks, packed);
  if (blocks.block_bytes == sizeof(uint32_t)) return MoveWords<uint32_t>(direction, blocks, packed);
  return 0;
}

}  // namespace mpid::ops::shuffle
#endif
