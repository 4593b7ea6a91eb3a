// One group of a tree, in which ranks of a node do a blocking barrier or a short sum with no
// messages. Each member leaves its data in its slot and adds itself to a count, and the count is
// full when all have. Two ranks with a number each share a single cache line.
//
// Calls alternate between two sides. A rank can be at most one call ahead of another, so a
// side is not reused before everybody has read it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "shm/pool.h"
#include "shm/ref.h"

namespace mpid::ops {

class alignas(shm::kCacheLine) SharedGroup {
 public:
  // Each member may leave up to `slot_bytes`, which is a whole number of lines.
  static SharedGroup& Create(shm::Pool& pool, uint32_t members, uint32_t slot_bytes) {
    return *new (pool.Allocate(BlockSize(members, slot_bytes))) SharedGroup(members, slot_bytes);
  }

  // By the creator. False, and nothing happens, while a member has yet to leave.
  bool TryDestroy(shm::Pool& pool) {
    if (present_.load(std::memory_order_acquire) != 0) return false;  // Pairs with Leave.
    pool.Free(this, BlockSize(members_, slot_bytes_));
    return true;
  }
  void Leave() { present_.fetch_sub(1, std::memory_order_release); }  // Pairs with TryDestroy.

  // One rank's view of the group.
  class Seat {
   public:
    explicit Seat(SharedGroup& shared)
        : shared_(shared),
          members_(shared.members_),
          side_bytes_(uint64_t{shared.members_} * shared.slot_bytes_) {}

    // Begins the next call. Only ranks with the same `purpose` and `bytes` ever meet.
    void Begin(uint32_t purpose, uint64_t bytes) {
      side_ ^= 1;
      token_ = 1 + ((uint64_t{purpose} * 0x9e3779b97f4a7c15 + bytes * 0xc2b2ae3d27d4eb4f) << 16);
      full_[side_] += token_ * members_;
      const bool tiny = bytes * members_ <= kTinyBytes;
      stride_ = tiny || bytes <= shm::kCacheLine ? bytes : shm::RoundUp(bytes, shm::kCacheLine);
      slots_ = tiny ? shared_.tiny_[side_].data()
                    : reinterpret_cast<std::byte*>(&shared_ + 1) + side_ * side_bytes_;
      Assert(stride_ * members_ <= side_bytes_, "data that fits the slots");
    }
    std::byte* slot(uint32_t member) const { return slots_ + member * stride_; }

    // Returns how many are missing now: 0, 1, or 2 for more. The caller rings those who wait for
    // that.
    int Arrive() {
      // Releases the slot to Lacks, and is the fence that must come before a ring.
      const uint64_t rest = full_[side_] - token_ -
                            shared_.counts_[side_].fetch_add(token_, std::memory_order_seq_cst);
      return rest == 0 ? 0 : rest == token_ ? 1 : 2;
    }
    // Whether exactly so many members have yet to arrive.
    bool Lacks(int members) const {
      return shared_.counts_[side_].load(std::memory_order_acquire) + members * token_ ==
             full_[side_];
    }
    SharedGroup& shared() const { return shared_; }

   private:
    SharedGroup& shared_;
    uint32_t members_;
    uint64_t side_bytes_;
    size_t side_ = 0;
    uint64_t token_ = 0;
    std::array<uint64_t, 2> full_{};
    std::byte* slots_ = nullptr;
    uint64_t stride_ = 0;
  };

 private:
  static constexpr uint64_t kTinyBytes = 24;

  SharedGroup(uint32_t members, uint32_t slot_bytes)
      : members_(members), slot_bytes_(slot_bytes), present_(members) {}

  static constexpr uint64_t BlockSize(uint64_t members, uint64_t slot_bytes) {
    return sizeof(SharedGroup) + 2 * members * slot_bytes;
  }

  std::array<std::atomic<uint64_t>, 2> counts_{};
  std::array<std::array<std::byte, kTinyBytes>, 2> tiny_{};
  // The slots of both sides follow this line.
  alignas(shm::kCacheLine) uint32_t members_;
  uint32_t slot_bytes_;
  std::atomic<uint32_t> present_;
};

}  // namespace mpid::ops
