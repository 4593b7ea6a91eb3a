// LAM's application schemas, for MPIL_Spawn: a line for each program,
//
//   [where...] [-np N] [-wd DIR] [-x NAME[=VALUE],...] program [arguments]
#pragma once

#include "clientlib/dynamic/spawn.h"

namespace mpid::lib {

// Throws MPI_ERR_SPAWN, with the file and the line.
SpawnedPrograms ReadSchema(const char* path);

// The nodes that a schema may name.
int UniverseNodes();

}  // namespace mpid::lib
