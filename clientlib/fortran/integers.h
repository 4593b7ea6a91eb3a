// Integers that mean something else in Fortran than in C.
#pragma once

#include <algorithm>
#include <vector>

#include "clientlib/mpi.h"

namespace mpid::fortran {

inline int FromOne(int index) { return index == MPI_UNDEFINED ? index : index + 1; }

// After a call that gave `code`. A count of MPI_UNDEFINED is negative.
inline void CountFromOne(int* indices, const int* count, int code) {
  if (code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS) return;
  for (int i = 0; i < *count; ++i) ++indices[i];
}

// The displacements of MPI-1's constructors, which are plain INTEGERs.
inline std::vector<MPI_Aint> Widened(const int* values, int count) {
  return {values, values + std::max(count, 0)};
}

}  // namespace mpid::fortran
