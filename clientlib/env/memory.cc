#include "clientlib/env/memory.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <map>

#include "clientlib/core/error.h"
#include "clientlib/runtime/runtime.h"
#include "ops/engine/valgrind.h"
#include "shm/segment.h"

namespace mpid::lib {
namespace {

struct Block {
  void* start;
  uint64_t bytes;
};

// By the address that the program was given. Never destroyed, for programs' exit handlers.
std::map<void*, Block>& Blocks() {
  static auto& blocks = *new std::map<void*, Block>;
  return blocks;
}

uint64_t Alignment(const Info* info) {
  const std::string_view text = Hint(info, "mpi_minimum_memory_alignment").value_or("");
  uint64_t alignment = 0;
  std::from_chars(text.data(), text.data() + text.size(), alignment);
  return std::has_single_bit(alignment) ? std::max(alignment, shm::kCacheLine) : shm::kCacheLine;
}

// A start on a cache line, or null.
void* Allocate(uint64_t bytes) {
  try {
    return RankPool().Allocate(bytes);
  } catch (const shm::SegmentError&) {
    void* start = nullptr;
    return posix_memalign(&start, shm::kCacheLine, bytes) == 0 ? start : nullptr;
  }
}

}  // namespace

void* AllocMem(int64_t size, const Info* info) {
  if (size < 0) Fail(ErrorClass::kArg, "size is %ld; it cannot be negative", size);
  const uint64_t alignment = Alignment(info);
  const uint64_t bytes = std::max<uint64_t>(size, 1) + (alignment - shm::kCacheLine);
  void* start = Allocate(bytes);
  if (start == nullptr) Fail(ErrorClass::kNoMem, "size is %ld, which is more than is free", size);
  auto* base = reinterpret_cast<void*>(shm::RoundUp(reinterpret_cast<uintptr_t>(start), alignment));
  Blocks()[base] = {start, bytes};
  ops::valgrind::NoteShared(base, size);
  return base;
}

void FreeMem(void* base) {
  if (base == nullptr) return;
  const auto found = Blocks().extract(base);
  if (!found) Fail(ErrorClass::kBase, "base is %p, which is not from MPI_Alloc_mem", base);
  const Block& block = found.mapped();
  if (shm::Segment::Current().Contains(block.start)) {
    ops::valgrind::NoteReturned(block.start, block.bytes);
    RankPool().Free(block.start, block.bytes);
  } else {
    std::free(block.start);
  }
}

}  // namespace mpid::lib
