// What a child gets when a rank forks: its own copy of the rank's windows and MPI_Alloc_mem blocks,
// as if they were ordinary memory, and no part in the job.
//
// Shared pages cannot be copied on write, so those in use are copied as the rank forks. The other
// ranks' parts of windows are not: the child sees them change, but its own writes stay with it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mpid::lib {

// Once, when the segment is mapped.
void PrepareForFork();

// Whether this process was forked from a rank. It shares the engine's state with that rank, and
// must change none of it.
bool IsForkedChild();

// Says which of the program's part of the segment is this rank's own.
void CopyAtFork(const void* start, uint64_t bytes);
void StopCopyingAtFork(const void* start);

}  // namespace mpid::lib
