#include "clientlib/env/memory.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>

#include "clientlib/core/error.h"
#include "clientlib/runtime/fork.h"
#include "clientlib/runtime/runtime.h"
#include "ops/engine/valgrind.h"
#include "shm/free_ranges.h"
#include "shm/segment.h"

namespace mpid::lib {
namespace {

// Blocks from this size on have pages to themselves. Smaller ones are cut from chunks.
constexpr uint64_t kLeastWithOwnPages = 64 << 10;
constexpr uint64_t kChunkBytes = 1 << 20;
// The rest keeps free ranges of neighbouring chunks apart.
constexpr uint64_t kUsedOfChunk = kChunkBytes - shm::kCacheLine;

struct Block {
  enum class Home : uint8_t { kChunk, kOwnPages, kHeap };

  std::byte* start;
  uint64_t bytes;
  Home home;
};

// Null if there is no room.
std::byte* LeasePages(uint64_t bytes) {
  const shm::Ref<std::byte> pages(IsForkedChild() ? 0 : Job().Lease(bytes));
  return pages ? pages.get() : nullptr;
}

std::byte* LeaseOwnPages(uint64_t bytes) {
  std::byte* pages = LeasePages(bytes);
  if (pages != nullptr) CopyAtFork(pages, bytes);
  return pages;
}

void ReturnPages(std::byte* pages, uint64_t bytes) {
  StopCopyingAtFork(pages);
  shm::Segment::Current().program_part().Unback(pages, shm::RoundUp(bytes, shm::kPageSize));
  Job().EndLease(shm::RefTo(pages).offset());
}

// What is free in them is zero.
class Chunks {
 public:
  // Null if there is no room.
  std::byte* Take(uint64_t bytes) {
    std::optional<uint64_t> offset = free_.Take(bytes);
    if (!offset) {
      std::byte* chunk = LeaseOwnPages(kChunkBytes);
      if (chunk == nullptr) return nullptr;
      free_.Give({shm::RefTo(chunk).offset(), kUsedOfChunk});
      offset = free_.Take(bytes);
    }
    if (offset == spare_) spare_.reset();
    return shm::Ref<std::byte>(offset.value_or(0)).get();
  }

  void Give(std::byte* block, uint64_t bytes) {
    std::memset(block, 0, bytes);
    const shm::FreeRanges::Range joined = free_.Give({shm::RefTo(block).offset(), bytes});
    if (joined.length != kUsedOfChunk) return;
    if (!spare_) {
      spare_ = joined.start;
      return;
    }
    free_.Remove(joined);
    ReturnPages(shm::Ref<std::byte>(joined.start).get(), kChunkBytes);
  }

 private:
  shm::FreeRanges free_;
  std::optional<uint64_t> spare_;  // One empty chunk stays, for a block that comes and goes.
};

Chunks& TheChunks() {
  static auto& chunks = *new Chunks;
  return chunks;
}

// By the address that the program was given. Never destroyed, for programs' exit handlers.
std::map<void*, Block>& Blocks() {
  static auto& blocks = *new std::map<void*, Block>;
  return blocks;
}

uint64_t Alignment(const Info* info) {
  const std::string_view text = Hint(info, "mpi_minimum_memory_alignment").value_or("");
  uint64_t alignment = 0;
  std::from_chars(text.data(), text.data() + text.size(), alignment);
  // A larger one could overflow a size.
  return std::has_single_bit(alignment) && alignment < uint64_t{1} << 62
             ? std::max(alignment, shm::kCacheLine)
             : shm::kCacheLine;
}

// Its start is null if there is no memory.
Block Allocate(uint64_t bytes) {
  const bool is_small = bytes < kLeastWithOwnPages && !IsForkedChild();
  if (std::byte* start = is_small ? TheChunks().Take(bytes) : LeaseOwnPages(bytes)) {
    return {start, bytes, is_small ? Block::Home::kChunk : Block::Home::kOwnPages};
  }
  return {static_cast<std::byte*>(std::calloc(bytes + shm::kCacheLine, 1)), bytes,
          Block::Home::kHeap};
}

// From a start on a cache line, so much holds `size` bytes at any alignment.
uint64_t RoomFor(uint64_t size, uint64_t alignment) {
  return shm::RoundUp(std::max<uint64_t>(size, 1), shm::kCacheLine) + alignment - shm::kCacheLine;
}

void* HandOut(const Block& block, uint64_t size, uint64_t alignment) {
  auto* base =
      reinterpret_cast<void*>(shm::RoundUp(reinterpret_cast<uintptr_t>(block.start), alignment));
  Blocks().emplace(base, block);
  ops::valgrind::NoteShared(base, size);
  return base;
}

}  // namespace

void* AllocMem(int64_t size, const Info* info) {
  if (size < 0) Fail(ErrorClass::kArg, "size is %ld; it cannot be negative", size);
  const uint64_t alignment = Alignment(info);
  const Block block = Allocate(RoomFor(size, alignment));
  if (block.start == nullptr) {
    Fail(ErrorClass::kNoMem, "size is %ld, which is more than is free", size);
  }
  return HandOut(block, size, alignment);
}

void* AllocMemToDivide(uint64_t size, const Info* info) {
  const uint64_t alignment = Alignment(info);
  const uint64_t bytes = RoomFor(size, alignment);
  std::byte* pages = LeasePages(bytes);
  if (pages == nullptr) return nullptr;
  return HandOut({pages, bytes, Block::Home::kOwnPages}, size, alignment);
}

void FreeMem(void* base) {
  if (base == nullptr) return;
  const auto found = Blocks().extract(base);
  if (!found) Fail(ErrorClass::kBase, "base is %p, which is not from MPI_Alloc_mem", base);
  const Block& block = found.mapped();
  if (block.home == Block::Home::kHeap) return std::free(block.start);
  if (IsForkedChild()) return;  // The pages are its parent's to give back.
  if (block.home == Block::Home::kChunk) {
    TheChunks().Give(block.start, block.bytes);
  } else {
    ReturnPages(block.start, block.bytes);
  }
  ops::valgrind::NoteReturned(block.start, block.bytes);
}

}  // namespace mpid::lib
