#pragma once

#include "ops/buffer.h"
#include "shm/segment.h"

namespace mpid::ops {

// Memory from MPI_Alloc_mem is within every process's reach, once it is named by its offset.
inline Buffer Nearest(const Buffer& buffer) {
  if (buffer.layout || !shm::Segment::Current().Contains(buffer.origin())) return buffer;
  return Buffer::InSegment(buffer.origin(), buffer.bytes);
}

}  // namespace mpid::ops
