// A queue of records from one writer to one reader. It is never full: it is a chain of chunks from
// the writer's pool, which takes each back once the reader has left it. Whoever writes bounds it.
//
//   oldest chunk                                newest chunk
//   | head | read | read | record | jump |  ->  | head | record | record | 0 | ...     |
//                        ^ reader                                        ^ writer
//
// A record starts on a cache line with one word, its kind and size, and becomes visible by the
// store of that word. The word after the last record is always zero already, so the reader watches
// the line that the next record will arrive in, and a small record costs it one miss.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "shm/fence.h"
#include "shm/pool.h"
#include "shm/ref.h"
#include "tuning/tuning.h"

namespace mpid::shm {

// The start of every record.
class Record {
 public:
  static constexpr uint32_t kMaxSize = (1U << 24) - 1;

  uint8_t kind() const { return static_cast<uint8_t>(word_.load(std::memory_order_relaxed)); }
  // In bytes, with this word.
  uint32_t size() const { return word_.load(std::memory_order_relaxed) >> 8; }
  // For one that is in no queue. Whatever names it to its reader must publish it.
  void Stamp(uint8_t kind, uint64_t size) {
    word_.store(static_cast<uint32_t>(size << 8) | kind, std::memory_order_relaxed);
  }

 private:
  friend class Queue;
  std::atomic<uint32_t> word_;
};

class Queue {
 public:
  // The chunk limit for records of this size, in one of so many queues that a rank's memory serves.
  static constexpr uint64_t ChunkLimit(uint64_t queues, uint64_t record_bytes) {
    const uint64_t share = std::max(tuning::kQueueBytesOfRank / queues, tuning::kSmallestChunk);
    return std::bit_floor(
        std::min(share, std::max(tuning::kUsualChunk, tuning::kRecordsInChunk * record_bytes)));
  }

  // It must be made in the segment, and takes no memory until it is used.
  Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  // Writer. Room for a record of `size` bytes, to fill in past its first word and then to Publish,
  // or to abandon. Chunks grow with use up to `chunk_limit`, and as far as a record needs.
  std::byte* Reserve(Pool& pool, uint64_t size, uint64_t chunk_limit = tuning::kUsualChunk) {
    if (!HasRoom(size)) Extend(pool, size, chunk_limit);
    return ReserveInRoom(size);
  }
  // Writer. The same in two steps, for a record that needs no new chunk.
  bool HasRoom(uint64_t size) const { return write_ + size <= limit_; }
  std::byte* ReserveInRoom(uint64_t size) {
    // The record may be abandoned, with anything in the lines that it covers.
    if (size > kCacheLine) cleared_ = write_ + kCacheLine;
    return Ref<std::byte>(write_).get();
  }

  // Writer. `kind` is neither 0 nor 255, and `size` no more than was reserved.
  void Publish(uint8_t kind, uint64_t size) {
    Assert(HasRoom(size) && size <= Record::kMaxSize, "a record to fit the room that it has");
    const uint64_t record = write_;
    write_ += RoundUp(size, kCacheLine);
    if (write_ >= cleared_) {
      Word(write_).store(0, std::memory_order_relaxed);
      cleared_ = write_ + kCacheLine;
    }
    // Pairs with the load in Front.
    Word(record).store(static_cast<uint32_t>(size << 8) | kind, std::memory_order_release);
  }

  // Writer. Does now, when nobody waits for it, what another record of `size` bytes would have to
  // do first: it takes the lines back from the reader's cache.
  void PrepareNext(uint64_t size) {
    if (size <= kCacheLine) {
      if (cleared_ > limit_ || cleared_ > write_ + kCacheLine) return;
      Word(cleared_).store(0, std::memory_order_relaxed);
      cleared_ += kCacheLine;
      // Far enough ahead for a stream of small records not to wait for it.
      if (const uint64_t ahead = write_ + tuning::kPrefetchBytes; ahead <= limit_) Claim(ahead);
    } else if (size <= tuning::kCheapCopy + kCacheLine) {
      const uint64_t last = std::min(write_ + RoundUp(size, kCacheLine), limit_);
      for (uint64_t line = write_ + kCacheLine; line <= last; line += kCacheLine) Claim(line);
    }
  }

  // Writer. Frees the chunks that the reader has left.
  void Trim(Pool& pool);
  // Writer. Goes on in a smallest chunk, so that the reader leaves the others at its next look.
  void Shrink(Pool& pool) { Extend(pool, 0, tuning::kSmallestChunk); }
  // Writer. Of a queue that has been used.
  uint64_t newest_chunk_size() const { return newest_->size; }
  bool has_one_chunk() const { return oldest_ == newest_; }
  // Frees them all. Neither side may use the queue again.
  void Discard(Pool& pool);

  // Reader. The oldest record, or null. It stays valid until Pop.
  const Record* Front() {
    const Record* record = Ref<const Record>(read_).get();
    // Pairs with the stores in Publish and Extend.
    const uint32_t word = record->word_.load(std::memory_order_acquire);
    if (word == 0) {
      behind_ = false;
      return nullptr;
    }
    if (word == kJump) [[unlikely]] {
      return FollowJump();
    }
    return record;
  }
  void Pop(const Record& front) {
    read_ += RoundUp(front.size(), kCacheLine);
    // A reader that keeps up would only take from the writer the lines that it is about to fill.
    if (std::exchange(behind_, true))
      __builtin_prefetch(Ref<std::byte>(read_ + tuning::kPrefetchBytes).get());
  }
  // Reader. Pops up to `most` records while they are of `kind` and take(record) accepts them, which
  // it may only if they are one line long. Returns their number.
  template <typename Take>
  uint64_t PopLinesWhile(uint8_t kind, uint64_t most, Take take) {
    const std::byte* const first = Ref<const std::byte>(read_).get();
    const std::byte* line = first;
    for (const std::byte* end = first + most * kCacheLine; line != end; line += kCacheLine) {
      const auto& record = *reinterpret_cast<const Record*>(line);
      // Acquires as Front does.
      if (static_cast<uint8_t>(record.word_.load(std::memory_order_acquire)) != kind) break;
      if (!take(record)) break;
      __builtin_prefetch(line + tuning::kPrefetchBytes);
    }
    const auto bytes = static_cast<uint64_t>(line - first);
    read_ += bytes;
    return bytes / kCacheLine;
  }

 private:
  static constexpr uint32_t kJump = 255;

  struct alignas(kCacheLine) Chunk {
    Ref<Chunk> next;
    uint64_t size = 0;
  };
  struct Jump {
    Record record;
    uint64_t to;
  };

  static std::atomic<uint32_t>& Word(uint64_t offset) { return Ref<Record>(offset)->word_; }
  static void Claim(uint64_t offset) { PrefetchForWriting(Ref<std::byte>(offset).get()); }
  void Extend(Pool& pool, uint64_t size, uint64_t chunk_limit);
  [[gnu::cold]] const Record* FollowJump();

  // The writer's.
  alignas(kCacheLine) uint64_t write_;
  uint64_t limit_;    // The newest chunk's last line, which is kept for the jump.
  uint64_t cleared_;  // Every line from write_ to here starts with a zero word.
  Ref<Chunk> oldest_;
  Ref<Chunk> newest_;
  uint64_t jumps_trimmed_ = 1;  // The first jump is from start_, and leaves no chunk.

  // The reader's.
  alignas(kCacheLine) uint64_t read_;
  bool behind_ = false;  // It has not had to wait since its last record.
  std::atomic<uint64_t> jumps_followed_{0};
  Jump start_{};
};

}  // namespace mpid::shm
