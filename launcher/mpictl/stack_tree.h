// Merges the stacks of a job's ranks: what they have in common is shown once.
#pragma once

#include <string>

#include "proto/v1/inspect.pb.h"

namespace mpid::launcher {

// Unless `full`, it leaves out what comes before main, and MPI's own frames.
std::string StacksAsTree(const v1::Findings& findings, bool full);

}  // namespace mpid::launcher
