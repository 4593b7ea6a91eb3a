// Shows published names, to people and to programs.
#pragma once

#include <string>

#include "proto/v1/daemon.pb.h"

namespace mpid::launcher {

std::string NamesAsTable(const v1::NameList& list);
// docs/dynamic-processes.md lists the keys.
std::string NamesAsJson(const v1::NameList& list);

}  // namespace mpid::launcher
