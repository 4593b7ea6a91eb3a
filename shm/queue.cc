#include "shm/queue.h"

#include <algorithm>

namespace mpid::shm {

Queue::Queue()
    : write_(RefTo(&start_).offset()), limit_(write_), cleared_(write_ + 1), read_(write_) {}

void Queue::Trim(Pool& pool) {
  // Pairs with the store in FollowJump: the reader is done with what it has jumped out of.
  const uint64_t followed = jumps_followed_.load(std::memory_order_acquire);
  for (; jumps_trimmed_ < followed; ++jumps_trimmed_) {
    Chunk* chunk = oldest_.get();
    oldest_ = chunk->next;
    pool.Free(chunk, chunk->size);
  }
}

void Queue::Discard(Pool& pool) {
  while (oldest_) {
    Chunk* chunk = oldest_.get();
    oldest_ = chunk->next;
    pool.Free(chunk, chunk->size);
  }
}

void Queue::Extend(Pool& pool, uint64_t size, uint64_t chunk_limit) {
  Trim(pool);
  const uint64_t grown =
      newest_ ? std::min(newest_->size * 2, chunk_limit) : tuning::kSmallestChunk;
  const uint64_t bytes = Pool::BlockSize(std::max(grown, size + sizeof(Chunk) + kCacheLine));
  const Ref<Chunk> chunk = RefTo(new (pool.Allocate(bytes)) Chunk{{}, bytes});
  (newest_ ? newest_->next : oldest_) = chunk;
  newest_ = chunk;

  const uint64_t jump = write_;
  write_ = chunk.offset() + sizeof(Chunk);
  limit_ = chunk.offset() + bytes - kCacheLine;
  cleared_ = write_ + kCacheLine;
  Word(write_).store(0, std::memory_order_relaxed);
  Ref<Jump>(jump)->to = write_;
  Word(jump).store(kJump, std::memory_order_release);  // Pairs with the load in Front.
}

const Record* Queue::FollowJump() {
  for (;;) {
    read_ = Ref<Jump>(read_)->to;
    // Pairs with the load in Trim.
    jumps_followed_.store(jumps_followed_.load(std::memory_order_relaxed) + 1,
                          std::memory_order_release);
    const uint32_t word = Word(read_).load(std::memory_order_acquire);  // As in Front.
    if (word != kJump) return word == 0 ? nullptr : Ref<const Record>(read_).get();
  }
}

}  // namespace mpid::shm
