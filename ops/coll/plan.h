// A schedule together with the memory that its steps and scratch buffers take in the segment.
#pragma once

#include <cstdint>
#include <utility>

#include "ops/coll/schedule.h"
#include "shm/pool.h"

namespace mpid::ops::coll {

// The values are part of message tags, so they are the same in every build that can connect.
enum class Kind : uint8_t {
  kBarrier,
  kBcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAlltoallw,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kReduceScatterBlock,
  kScan,
  kExscan,
  kNeighborAllgather,
  kNeighborAllgatherv,
  kNeighborAlltoall,
  kNeighborAlltoallv,
  kNeighborAlltoallw,
};

// The tag of a collective's messages. From the top: the low 32 bits of its place among the
// communicator's collectives, the low 25 bits of its root's number, whether it is persistent, and
// its kind. A persistent one keeps its tag, so it must differ from what comes 2^32 calls later.
constexpr int64_t CollectiveTag(Kind kind, int root, uint32_t sequence, bool persistent) {
  return int64_t{sequence} << 31 | (int64_t{root} & 0x1ffffff) << 6 | (persistent ? 32 : 0) |
         static_cast<int64_t>(kind);
}

// Filled by a Builder. It must outlive every run of its schedule.
class Plan {
 public:
  explicit Plan(shm::Pool& pool) : pool_(&pool) {}
  Plan(Plan&& other) noexcept
      : pool_(other.pool_),
        schedule_(other.schedule_),
        capacity_(std::exchange(other.capacity_, 0)),
        scratch_(std::exchange(other.scratch_, nullptr)),
        allows_short_(other.allows_short_) {}
  Plan& operator=(Plan&&) = delete;
  ~Plan() {
    if (capacity_ != 0) pool_->Free(schedule_.steps.get(), capacity_ * sizeof(Step));
    while (scratch_ != nullptr) {
      Scratch* block = std::exchange(scratch_, scratch_->next);
      if (block->memory != nullptr) pool_->Free(block->memory, block->bytes);
      pool_->Delete(block);
    }
  }

  const Schedule& schedule() const { return schedule_; }
  // Whether a message that is shorter than its receive leaves the result intact. The standard
  // forbids one, but programs do gather into larger counts.
  bool allows_short() const { return allows_short_; }
  uint64_t scratch_bytes() const {
    uint64_t bytes = 0;
    for (const Scratch* block = scratch_; block != nullptr; block = block->next) {
      bytes += block->bytes;
    }
    return bytes;
  }

 private:
  friend class Builder;

  // Only the owning rank follows these addresses.
  struct Scratch {
    Scratch* next;
    void* memory;
    uint64_t bytes;
  };

  shm::Pool* pool_;
  Schedule schedule_;
  uint64_t capacity_ = 0;
  Scratch* scratch_ = nullptr;
  bool allows_short_ = false;
};

}  // namespace mpid::ops::coll
