#include "ops/coll/builder.h"

#include <algorithm>

#include "ops/datatype/layout.h"

namespace mpid::ops::coll {

void Builder::GrowTo(uint64_t capacity) {
  auto* steps = static_cast<Step*>(plan_.pool_->Allocate(capacity * sizeof(Step)));
  std::copy_n(plan_.schedule_->steps.get(), plan_.capacity_, steps);
  plan_.FreeGrownSteps();
  plan_.schedule_->steps = shm::RefTo(steps);
  plan_.capacity_ = capacity;
}

void* Builder::Allocate(uint64_t bytes) {
  Plan::Scratch* block = *next_scratch_;
  if (block == nullptr || block->bytes < bytes) {
    // Linked in first, so that the plan frees it if the second allocation throws.
    block = plan_.pool_->New<Plan::Scratch>(block, nullptr, bytes);
    *next_scratch_ = block;
    block->memory = plan_.pool_->Allocate(bytes);
  }
  next_scratch_ = &block->next;
  return block->memory;
}

void Builder::CopyAroundReceives(const Buffer& source, const Buffer& target) {
  if (source.layout || target.layout || source.bytes != target.bytes ||
      source.bytes <= comm_layout_.node_limits().queued_bytes || SameMemory(source, target)) {
    return Copy(source, target);
  }
  const uint64_t half = source.bytes / 2 / shm::kCacheLine * shm::kCacheLine;
  const auto copy = [&](uint64_t start, uint64_t bytes) {
    Copy(Items::Of(source, 1).From(static_cast<int64_t>(start)).Take(bytes),
         Items::Of(target, 1).From(static_cast<int64_t>(start)).Take(bytes));
  };
  copy(0, half);
  WaitForReceives();
  copy(half, source.bytes - half);
}

Buffer Builder::Strided(const Buffer& flat, uint64_t run, int64_t stride, uint64_t bytes) {
  if (bytes <= run || stride == static_cast<int64_t>(run)) {
    return {flat.address, bytes, {}, flat.space};
  }
  const auto* layout = new (Allocate(sizeof(Layout)))
      Layout{.root = {.stride = static_cast<uint64_t>(stride), .item_bytes = run},
             .data_upper = static_cast<int64_t>(run),
             .block_bytes = sizeof(Layout)};
  return {flat.address, bytes, shm::RefTo(layout), flat.space};
}

}  // namespace mpid::ops::coll
