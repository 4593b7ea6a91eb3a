// MPI_Alloc_mem. The memory is in the job's segment, where peers and the worker reach it directly,
// and is private only if the segment has no room.
#pragma once

#include <cstdint>

#include "clientlib/core/info.h"

namespace mpid::lib {

void* AllocMem(int64_t size, const Info* info);
void FreeMem(void* base);

}  // namespace mpid::lib
