// Starts processes, and lets them find their parents (MPI 5.0, 11.8). The root opens a port, and
// has the worker start a world that connects to it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

struct SpawnedProgram {
  std::vector<std::string> arguments;  // The first names the program.
  int64_t ranks = 0;
  std::string hosts;  // Between commas, to be taken in turn; or empty.
  std::string directory;
  std::string path;
  std::vector<std::string> environment;  // NAME=VALUE.
};
using SpawnedPrograms = std::vector<SpawnedProgram>;

// Collective. Only the root calls `describe`. `report` is given the number of processes that were
// asked for, and their error.
RefPtr<Comm> Spawn(Comm& comm, int root, const std::function<SpawnedPrograms()>& describe,
                   const std::function<void(int64_t, ErrorClass)>& report);

// From the arguments of the standard's calls, which may be anything.
SpawnedProgram ReadProgram(const char* command, char** argv, int maxprocs, const Info* info);
SpawnedPrograms ReadPrograms(int count, char** commands, char*** argvs, const int* maxprocs,
                             const std::function<const Info*(int)>& info_at);

// As MPI starts. It does nothing unless this process was spawned and has yet to meet them.
void MeetParents();
// For the program to free. None if there is none, or no longer.
RefPtr<Comm> CommGetParent();
// The program is freeing `comm`, with one of the handles that it may have been given.
void ForgetIfParent(Comm& comm);

}  // namespace mpid::lib
