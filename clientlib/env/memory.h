// MPI_Alloc_mem, which windows use too. A block is like fresh anonymous pages: it is zero, takes
// memory where and when it is touched, is a child's own after fork, and is gone when it is freed.
// It lies in the program's part of the segment if there is room, so that the node's ranks can reach
// it.
#pragma once

#include <cstdint>

#include "clientlib/core/info.h"

namespace mpid::lib {

void* AllocMem(int64_t size, const Info* info);
// For a window whose ranks divide it among them: it starts on a page, and none of it is this rank's
// own. Null if the segment has no room.
void* AllocMemToDivide(uint64_t size, const Info* info);
void FreeMem(void* base);

}  // namespace mpid::lib
