// Where the ranks of a communicator that lies on one node meet for a blocking barrier or a small
// reduction, with no messages. Each leaves its data in its slot and adds itself to a count; when
// the count is full, each reads all slots. So every rank needs one turn on a core, however many
// there are, and two ranks with a number each share a single cache line.
//
// Meetings alternate between two sides. A rank can be at most one meeting ahead of another, so a
// side is not reused before everybody has read it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "shm/pool.h"
#include "shm/ref.h"

namespace mpid::ops {

class alignas(shm::kCacheLine) Board {
 public:
  // The most that each of `members` may leave.
  static constexpr uint64_t SlotLimit(uint32_t members) { return members <= 8 ? 1024 : 128; }

  static Board& Create(shm::Pool& pool, uint32_t members) {
    return *new (pool.Allocate(BlockSize(members))) Board(members);
  }
  // By the creator. False, and nothing happens, while a member has yet to leave.
  bool TryDestroy(shm::Pool& pool) {
    if (present_.load(std::memory_order_acquire) != 0) return false;  // Pairs with Leave.
    pool.Free(this, BlockSize(members_));
    return true;
  }
  void Leave() { present_.fetch_sub(1, std::memory_order_release); }  // Pairs with TryDestroy.

  // One rank's view of the meetings.
  class Seat {
   public:
    explicit Seat(Board& board) : board_(board), members_(board.members_) {}

    // Begins the next meeting. Only ranks with the same `purpose` and `bytes` ever meet.
    void Begin(uint32_t purpose, uint64_t bytes) {
      side_ ^= 1;
      token_ = 1 + ((uint64_t{purpose} * 0x9e3779b97f4a7c15 + bytes * 0xc2b2ae3d27d4eb4f) << 16);
      full_[side_] += token_ * members_;
      const bool tiny = bytes * members_ <= kTinyBytes;
      stride_ = tiny || bytes <= shm::kCacheLine ? bytes : shm::RoundUp(bytes, shm::kCacheLine);
      slots_ = tiny ? board_.tiny_[side_].data()
                    : reinterpret_cast<std::byte*>(&board_ + 1) + side_ * SideSize(members_);
    }
    std::byte* slot(uint32_t member) const { return slots_ + member * stride_; }

    // True for the last to arrive, who must then ring the others' doorbells.
    bool Arrive() {
      // Releases the slot to IsFull, and is the fence that must come before a ring.
      return board_.counts_[side_].fetch_add(token_, std::memory_order_seq_cst) + token_ ==
             full_[side_];
    }
    bool IsFull() const {
      return board_.counts_[side_].load(std::memory_order_acquire) == full_[side_];
    }

    Board& board() const { return board_; }

   private:
    Board& board_;
    uint32_t members_;
    size_t side_ = 0;
    uint64_t token_ = 0;
    std::array<uint64_t, 2> full_{};
    std::byte* slots_ = nullptr;
    uint64_t stride_ = 0;
  };

 private:
  static constexpr uint64_t kTinyBytes = 24;

  explicit Board(uint32_t members) : members_(members), present_(members) {}
  static constexpr uint64_t SideSize(uint32_t members) { return members * SlotLimit(members); }
  static constexpr uint64_t BlockSize(uint32_t members) {
    return sizeof(Board) + 2 * SideSize(members);
  }

  std::array<std::atomic<uint64_t>, 2> counts_{};
  std::array<std::array<std::byte, kTinyBytes>, 2> tiny_{};
  // The slots of both sides follow this line.
  alignas(shm::kCacheLine) uint32_t members_;
  std::atomic<uint32_t> present_;
};

}  // namespace mpid::ops
