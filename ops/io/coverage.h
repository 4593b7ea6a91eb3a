// Which bytes of a window somebody accesses, at a bit for each. Spans may interleave and overlap in
// any way; what comes out is the fewest runs that hold them all, and nothing of the holes.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/io/storage.h"

namespace mpid::ops::io {

class Coverage {
 public:
  // Starts again, for [low, high) of the file.
  void Reset(uint64_t low, uint64_t high);
  // `bytes` is not 0.
  void Add(uint64_t offset, uint64_t bytes);
  // Ascending. Holes of up to `largest_hole` bytes are taken into the runs.
  std::vector<Run> Runs(uint64_t largest_hole) const;

 private:
  // The first bit from `from` on that has `value`, or the number of bits.
  uint64_t Find(uint64_t from, bool value) const;

  uint64_t low_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace mpid::ops::io
