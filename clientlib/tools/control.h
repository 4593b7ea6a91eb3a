// Control variables (MPI 5.0, 16.3.6): the job's settings, and the engine's limits.
#pragma once

#include <string>
#include <vector>

#include "clientlib/tools/common.h"

namespace mpid::lib::tools {

struct Cvar : Item {
  Scope scope = Scope::kReadonly;
  NamedType type = NamedType::kInt;  // Or kChar.
  Id enumeration = kNoId;
  int number = 0;
  std::string text;
  // For one that can be written, in place of `number`.
  int (*read)() = nullptr;
  void (*write)(int) = nullptr;
};

const std::vector<Cvar>& Cvars();

Id AllocateCvarHandle(int index, int& count);
void FreeCvarHandle(Id& handle);
void FreeCvarHandles();
void ReadCvar(Id handle, void* buffer);
void WriteCvar(Id handle, const void* buffer);

}  // namespace mpid::lib::tools
