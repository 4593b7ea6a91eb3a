// How far a file's shared pointer has moved since it was last set. It lies in the segment of the
// file's first server, so that the ranks of that node can move it without asking.
#pragma once

#include <cstdint>

namespace mpid::ops::io {

class SharedPointer {
 public:
  // `serial` counts the times that it was set; at a new one it starts from 0. Returns where it was.
  uint64_t Advance(uint64_t serial, uint64_t amount);

 private:
  // The serial in the upper half, and the distance in the lower.
  unsigned __int128 state_ = 0;
};

}  // namespace mpid::ops::io
