#pragma once

#include <span>

namespace mpid::lib {

// MPI_Dims_create. The entries that are 0 become factors that do not increase, with the least
// difference between the largest and the smallest.
void DimsCreate(int nodes, std::span<int> dims);

}  // namespace mpid::lib
