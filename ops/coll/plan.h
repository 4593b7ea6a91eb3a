// A schedule together with the memory that its steps and scratch buffers take in the segment.
#pragma once

#include <cstdint>
#include <new>
#include <utility>

#include "ops/coll/schedule.h"
#include "ops/collective_tag.h"
#include "shm/pool.h"
#include "tuning/tuning.h"

namespace mpid::ops::coll {

// Filled by a Builder. It must outlive every run of its schedule.
class Plan {
 public:
  explicit Plan(shm::Pool& pool)
      : pool_(&pool), schedule_(new(pool.Allocate(kFirstBlockBytes)) Schedule) {
    schedule_->steps = shm::RefTo(reinterpret_cast<Step*>(schedule_ + 1));
  }
  Plan(Plan&& other) noexcept
      : pool_(other.pool_),
        schedule_(std::exchange(other.schedule_, nullptr)),
        capacity_(other.capacity_),
        scratch_(other.scratch_),
        allows_short_(other.allows_short_),
        reduces_(other.reduces_) {}
  Plan& operator=(Plan&&) = delete;
  ~Plan() {
    if (schedule_ == nullptr) return;
    FreeGrownSteps();
    pool_->Free(schedule_, kFirstBlockBytes);
    while (scratch_ != nullptr) {
      Scratch* block = std::exchange(scratch_, scratch_->next);
      if (block->memory != nullptr) pool_->Free(block->memory, block->bytes);
      pool_->Delete(block);
    }
    // Steps grow with the job, and all ranks of a node would keep as many.
    if (capacity_ * sizeof(Step) > tuning::kCollectives.slab_bytes) pool_->GiveBack();
  }

  // It lies in the segment.
  const Schedule& schedule() const { return *schedule_; }
  // Makes it the schedule of a later call of the same collective.
  void Renumber(uint32_t sequence, Form form) {
    const TagParts old = PartsOf(schedule_->key.tag);
    schedule_->key.tag = CollectiveTag(old.kind, old.root, sequence, form);
  }
  // The schedule, for a run that starts now. Its sums round as this thread's do at the moment.
  shm::Ref<const Schedule> ForRun() const {
    if (reduces_) schedule_->reduction.mode = CurrentFloatMode();
    return shm::RefTo(schedule_);
  }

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

  // The first steps follow the schedule in one block.
  static constexpr uint64_t kFirstBlockBytes = 1024;
  static constexpr uint64_t kFirstCapacity = (kFirstBlockBytes - sizeof(Schedule)) / sizeof(Step);

  void FreeGrownSteps() {
    if (capacity_ != kFirstCapacity) pool_->DeleteArray(schedule_->steps.get(), capacity_);
  }

  shm::Pool* pool_;
  Schedule* schedule_;
  uint64_t capacity_ = kFirstCapacity;
  Scratch* scratch_ = nullptr;
  bool allows_short_ = false;
  bool reduces_ = false;
};

}  // namespace mpid::ops::coll
