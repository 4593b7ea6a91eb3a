// Lends pages of the program's part of the segment to the node's ranks, for their windows and
// MPI_Alloc_mem. The books are here, so that what one rank has freed serves any other, and no rank
// can die holding a lock on them. Pages that are not lent are zero, and have no memory behind them.
#pragma once

#include <cstdint>
#include <map>

#include "shm/backing.h"
#include "shm/free_ranges.h"

namespace mpid::daemon {

// For the worker's supervisor. Offsets count from the start of the segment.
class Leases {
 public:
  explicit Leases(const shm::Backing& part);

  // For a rank of `world`. The offset, or 0 if there is no room.
  uint64_t Grant(uint32_t world, uint64_t bytes);
  // The rank has emptied the pages, so that they are gone when its call returns.
  void End(uint64_t offset);
  // For a world that nobody has any use for.
  void EndAllOf(uint32_t world);

 private:
  struct Lease {
    uint64_t bytes = 0;
    uint32_t world = 0;
  };

  // Makes the part end with the last lease.
  void Fit();

  const shm::Backing& part_;
  const uint64_t first_;
  shm::FreeRanges free_;
  std::map<uint64_t, Lease> leases_;
};

}  // namespace mpid::daemon
