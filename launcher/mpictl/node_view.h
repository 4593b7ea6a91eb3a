// Shows the status of nodes, to people and to programs.
#pragma once

#include <string>

#include "proto/v1/daemon.pb.h"

namespace mpid::launcher {

std::string NodesAsTable(const v1::NodeList& list);
// docs/administration.md lists the keys.
std::string NodesAsJson(const v1::NodeList& list);

}  // namespace mpid::launcher
