// An allocator in the segment, for one owner at a time. Blocks start on a cache line and come in
// four sizes to each doubling; a freed block waits on its size's list for the next request. Of the
// large ones only the latest wait, and the others go back to the segment, for any owner and size.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "shm/ref.h"

namespace mpid::shm {

// The pages that some pools have claimed, so that all can go back once their owners have ended,
// whatever they had not freed. It lies in the segment, and its entries in the pages themselves.
class Ledger {
 public:
  // Nobody may use those pools, or any block from them, any more.
  void ReleaseAll();

 private:
  friend class Pool;
  struct Entry {
    Ref<Entry> next;
    std::atomic<uint64_t> pages{0};  // An offset. Without one it stands for nothing.
    std::atomic<uint64_t> bytes{0};  // 0 if it may be used again.
  };

  void Record(void* room, std::byte* pages, uint64_t bytes);
  bool RecordInFreeEntry(std::byte* pages, uint64_t bytes);
  void Forget(std::byte* pages);
  // Pairs with the exchange in Record.
  Ref<Entry> newest() const { return Ref<Entry>(newest_.load(std::memory_order_acquire)); }

  std::atomic<uint64_t> newest_{0};
};

class Pool {
 public:
  // Before its first block. Its blocks must then be freed only to pools with the same ledger.
  void RecordIn(Ledger& ledger) { ledger_ = RefTo(&ledger); }

  // Not zeroed. Throws SegmentError when memory runs out.
  void* Allocate(uint64_t bytes) {
    if (bytes <= kLargestSmall) [[likely]] {
      Ref<Block>& list = free_[SizeClass(bytes)];
      if (list) [[likely]] {
        Block* block = list.get();
        list = block->next;
        return block;
      }
    }
    return AllocateSlowly(bytes);
  }

  // `bytes` is what was asked for. The block may come from any pool of the segment.
  void Free(void* memory, uint64_t bytes) {
    if (bytes > kLargestSmall) [[unlikely]] {
      FreeLarge(memory, bytes);
    } else {
      Push(free_[SizeClass(bytes)], memory);
    }
  }

  template <typename T, typename... Args>
  T* New(Args&&... args) {
    static_assert(alignof(T) <= kCacheLine && std::is_trivially_destructible_v<T>);
    return new (Allocate(sizeof(T))) T{std::forward<Args>(args)...};
  }
  template <typename T>
  void Delete(T* object) {
    Free(object, sizeof(T));
  }

  // Value-initialized.
  template <typename T>
  T* NewArray(uint64_t count) {
    static_assert(alignof(T) <= kCacheLine && std::is_trivially_destructible_v<T>);
    return new (Allocate(count * sizeof(T))) T[count]();
  }
  template <typename T>
  void DeleteArray(T* array, uint64_t count) {
    Free(array, count * sizeof(T));
  }

  // The size of the block that a request for `bytes` gets.
  static constexpr uint64_t BlockSize(uint64_t bytes) {
    return bytes == 0 ? kCacheLine : RoundUp(bytes, uint64_t{1} << Step(bytes));
  }

 private:
  struct Block {
    Ref<Block> next;
    uint64_t size;  // Large blocks only.
  };

  static constexpr uint64_t kLargestSmall = uint64_t{256} << 10;
  // Of free large blocks, though no more than a small part of the segment.
  static constexpr uint64_t kLargeBytesKept = uint64_t{64} << 20;
  static constexpr uint64_t kLargest = uint64_t{1} << 44;
  static constexpr size_t kSizeClasses = 44;

  // Log2 of the distance between block sizes around `bytes`.
  static constexpr int Step(uint64_t bytes) {
    return static_cast<int>(std::bit_width((bytes - 1) | 511)) - 3;
  }
  static constexpr size_t SizeClass(uint64_t bytes) {
    if (bytes == 0) return 0;
    const int step = Step(bytes);
    return static_cast<size_t>(step - 6) * 4 + ((bytes - 1) >> step);
  }
  static Block* Push(Ref<Block>& list, void* memory) {
    auto* block = static_cast<Block*>(memory);
    block->next = list;
    list = RefTo(block);
    return block;
  }

  void* AllocateSlowly(uint64_t bytes);
  void* AllocateLarge(uint64_t bytes);
  void FreeLarge(void* memory, uint64_t bytes);
  void KeepLargeUpTo(uint64_t bytes);
  std::byte* Claim(uint64_t bytes);

  Ref<std::byte> spare_;  // What is left of the pages claimed last.
  uint64_t spare_bytes_ = 0;
  uint64_t claimed_bytes_ = 0;
  Ref<Block> large_;  // The latest first.
  std::array<Ref<Block>, kSizeClasses> free_{};
  Ref<Ledger> ledger_;
};

}  // namespace mpid::shm
