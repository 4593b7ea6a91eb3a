// This process's place in its job. It is set up once, by the first MPI_Init or MPI_Session_init,
// and lasts until the process ends.
#pragma once

#include <cstdint>

#include "clientlib/attach/attachment.h"
#include "ops/names.h"
#include "ops/profile.h"
#include "shm/pool.h"

namespace mpid::lib {

// Attaches to the job and maps its segment, unless that is done. Throws std::runtime_error.
void StartRuntime();
bool RuntimeStarted();

// From now on, calls may come from several threads at once.
void AllowConcurrentCalls();

// The rest need a started runtime.

// Rank, size, host name and the like; also where finalize and abort are announced.
Attachment& Job();
ops::ProcessId Self();
// Processes with equal values share a node. The values are the same in every process.
uint32_t NodeOf(ops::ProcessId process);
// Whether the worker does all of the engine's work: MPID_PROGRESS=daemon.
bool DaemonProgress();
// The same in all ranks of a node, but not of the job.
const ops::Profile& NodeProfile();
// Of a process on this node.
ops::Domain DomainOf(ops::ProcessId process);

// Shared memory that belongs to this rank: layouts, schedules, MPI_Alloc_mem.
shm::Pool& RankPool();

// A name for a new communicator. Counters below kFirstFreeContext are for predefined ones.
inline constexpr uint64_t kFirstFreeContext = 16;
ops::Context NewContext();

}  // namespace mpid::lib
