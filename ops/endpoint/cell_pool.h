// Cells hold the long records that cross the network. A rank writes one and the gateway sends it
// from there; the other gateway receives it into a cell of its own, where the addressee reads it.
//
//   arena: | cell: head, record ...... | free unit | cell: head, record | free unit | ...
//
// A pool's arena never moves, so a NIC has to register it only once. A record that must be written
// while the arena is full spills into a block of ordinary memory.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/names.h"
#include "shm/chain.h"
#include "shm/pool.h"
#include "shm/queue.h"
#include "shm/ref.h"
#include "tuning/tuning.h"

namespace mpid::ops {

class CellPool;

struct alignas(shm::kCacheLine) Cell {
  static Cell& Holding(std::byte* record) { return reinterpret_cast<Cell*>(record)[-1]; }

  std::byte* room() { return reinterpret_cast<std::byte*>(this + 1); }
  shm::Record& record() { return *reinterpret_cast<shm::Record*>(room()); }

  // For whoever it was lent to, in any process. True if its owner has asked to hear of that.
  bool Return();

  shm::Ref<CellPool> pool;
  uint64_t bytes = 0;  // Of room.
  ProcessId from;
  ProcessId to;
  shm::Ref<Cell> next_returned;
  shm::Neighbours<Cell> neighbours;
};

// For one owner at a time. `memory` is always the same pool.
class CellPool {
 public:
  bool is_open() const { return units_ != 0; }
  // Makes an arena for so many bytes of data, or as near to that as it can have.
  void Open(shm::Pool& memory, uint64_t data_bytes);
  // For any process, once it has been lent a cell.
  std::span<std::byte> arena() const { return {arena_.get(), units_ * kUnit}; }
  bool IsInArena(const Cell& cell) const { return UnitOf(cell) < units_; }

  // Null if the arena has no room.
  Cell* TryTake(shm::Pool& memory, uint64_t bytes);
  // The same, but after a null the next Cell::Return gives true.
  Cell* TakeOrAsk(shm::Pool& memory, uint64_t bytes);
  Cell& Spill(shm::Pool& memory, uint64_t bytes);
  // For a cell that nobody else has.
  void Free(shm::Pool& memory, Cell& cell);
  // Frees those that have been returned.
  void Reclaim(shm::Pool& memory);

  uint64_t spilled() const { return spilled_; }
  // The others that are not free follow by Cell::neighbours.
  shm::Ref<Cell> oldest() const { return taken_.first(); }

 private:
  friend Cell;

  // Each unit has room for the heads of a cell and of a record, beyond its data.
  static constexpr uint64_t kUnit = tuning::kLargestBatched + 4 * shm::kCacheLine;
  static constexpr uint64_t kUnitsInWord = 64;

  static constexpr uint64_t UnitsFor(uint64_t bytes) {
    return (sizeof(Cell) + bytes + kUnit - 1) / kUnit;
  }
  uint64_t UnitOf(const Cell& cell) const {
    return (shm::RefTo(&cell).offset() - arena_.offset()) / kUnit;
  }
  Cell& Make(void* place, uint64_t bytes);

  shm::Ref<std::byte> arena_;
  uint64_t units_ = 0;
  uint64_t spilled_ = 0;
  shm::Chain<Cell> taken_;
  std::array<uint64_t, 8> free_units_{};  // A cell lies within one word's.

  alignas(shm::kCacheLine) std::atomic<uint64_t> returned_{0};  // A stack of cells.
  std::atomic<bool> is_asked_{false};
};

}  // namespace mpid::ops
