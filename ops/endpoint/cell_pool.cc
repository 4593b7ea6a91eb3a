#include "ops/endpoint/cell_pool.h"

#include <algorithm>
#include <bit>
#include <new>

namespace mpid::ops {
namespace {

shm::Neighbours<Cell>& PlaceOf(Cell& cell) { return cell.neighbours; }

constexpr uint64_t LowBits(uint64_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

}  // namespace

// Sequentially consistent, as in TakeOrAsk: either the owner sees this cell, or this sees that it
// has asked.
bool Cell::Return() {
  CellPool& owner = *pool;
  uint64_t top = owner.returned_.load(std::memory_order_relaxed);
  do {
    next_returned = shm::Ref<Cell>(top);
  } while (!owner.returned_.compare_exchange_weak(top, shm::RefTo(this).offset(),
                                                  std::memory_order_seq_cst));
  return owner.is_asked_.load(std::memory_order_seq_cst) &&
         owner.is_asked_.exchange(false, std::memory_order_relaxed);
}

void CellPool::Open(shm::Pool& memory, uint64_t data_bytes) {
  const uint64_t units =
      std::min(data_bytes / tuning::kLargestBatched, free_units_.size() * kUnitsInWord);
  arena_ = shm::RefTo(memory.AllocatePages(units * kUnit));
  units_ = units;
  for (uint64_t unit = 0; unit < units; unit += kUnitsInWord) {
    free_units_[unit / kUnitsInWord] = LowBits(units - unit);
  }
}

Cell& CellPool::Make(void* place, uint64_t bytes) {
  Cell& cell = *new (place) Cell{shm::RefTo(this), bytes};
  taken_.Append(cell, PlaceOf);
  return cell;
}

// The lowest that fits, which is the likeliest to be in a cache.
Cell* CellPool::TryTake(shm::Pool& memory, uint64_t bytes) {
  Reclaim(memory);
  const uint64_t units = UnitsFor(bytes);
  for (uint64_t word = 0; word * kUnitsInWord < units_; ++word) {
    uint64_t starts = free_units_[word];
    for (uint64_t more = 1; more < units && starts != 0; ++more) starts &= starts >> 1;
    if (starts == 0) continue;
    const auto first = static_cast<uint64_t>(std::countr_zero(starts));
    free_units_[word] &= ~(LowBits(units) << first);
    return &Make(arena_.get() + (word * kUnitsInWord + first) * kUnit, bytes);
  }
  return nullptr;
}

Cell* CellPool::TakeOrAsk(shm::Pool& memory, uint64_t bytes) {
  if (Cell* cell = TryTake(memory, bytes)) return cell;
  is_asked_.store(true, std::memory_order_seq_cst);
  return TryTake(memory, bytes);
}

Cell& CellPool::Spill(shm::Pool& memory, uint64_t bytes) {
  void* place = memory.Allocate(sizeof(Cell) + bytes);
  ++spilled_;
  return Make(place, bytes);
}

void CellPool::Free(shm::Pool& memory, Cell& cell) {
  taken_.Remove(cell, PlaceOf);
  if (const uint64_t unit = UnitOf(cell); unit < units_) {
    free_units_[unit / kUnitsInWord] |= LowBits(UnitsFor(cell.bytes)) << unit % kUnitsInWord;
  } else {
    --spilled_;
    memory.Free(&cell, sizeof(Cell) + cell.bytes);
  }
}

void CellPool::Reclaim(shm::Pool& memory) {
  // Both pair with the exchange in Cell::Return.
  if (returned_.load(std::memory_order_seq_cst) == 0) return;
  for (shm::Ref<Cell> next(returned_.exchange(0, std::memory_order_acquire)); next;) {
    Cell& cell = *next;
    next = cell.next_returned;
    Free(memory, cell);
  }
}

}  // namespace mpid::ops
