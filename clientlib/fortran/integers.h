// Integers that mean something else in Fortran than in C.
#pragma once

#include <algorithm>
#include <vector>

#include "clientlib/mpi.h"

namespace mpid::fortran {

inline void CountFromOne(int* indices, int count) {
  for (int i = 0; i < count; ++i) {
    if (indices[i] != MPI_UNDEFINED) ++indices[i];
  }
}

// The displacements of MPI-1's constructors, which are plain INTEGERs.
inline std::vector<MPI_Aint> Widened(const int* values, int count) {
  return {values, values + std::max(count, 0)};
}

}  // namespace mpid::fortran
