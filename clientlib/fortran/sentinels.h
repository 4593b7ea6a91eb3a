// The constants that Fortran passes by address, and C's for them. They are in common blocks, whose
// names and layouts are those of MPICH's ABI.
#pragma once

#include "clientlib/mpi.h"

namespace mpid::fortran {

struct BufferBlock {
  int bottom;
  int in_place;
  MPI_Status status_ignore;
};
struct ArrayBlock {
  MPI_Status statuses_ignore;
  int errcodes_ignore;
};
struct TextBlock {
  char argvs_null;
  char argv_null;
};

// The program may have its own copies, which then stand in for the library's.
#pragma GCC visibility push(default)
extern BufferBlock buffer_block asm("mpipriv1_");
extern ArrayBlock array_block asm("mpipriv2_");
extern TextBlock text_block asm("mpiprivc_");
extern int unweighted asm("mpifcmb5_");
extern int weights_empty asm("mpifcmb9_");
extern int buffer_automatic asm("mpifcmba_");
#pragma GCC visibility pop

inline void* Buffer(void* buffer) {
  if (buffer == &buffer_block.bottom) return MPI_BOTTOM;
  return buffer == &buffer_block.in_place ? MPI_IN_PLACE : buffer;
}

inline void* Attached(void* buffer) {
  return buffer == &buffer_automatic ? MPI_BUFFER_AUTOMATIC : Buffer(buffer);
}
inline void* Detached(void* buffer) {
  return buffer == MPI_BUFFER_AUTOMATIC ? &buffer_automatic : buffer;
}

// One or an array. Programs mix the two constants up, and in C they are equal.
inline MPI_Status* Statuses(MPI_Status* status) {
  const bool ignored =
      status == &buffer_block.status_ignore || status == &array_block.statuses_ignore;
  return ignored ? MPI_STATUS_IGNORE : status;
}

inline int* ErrorCodes(int* codes) {
  return codes == &array_block.errcodes_ignore ? MPI_ERRCODES_IGNORE : codes;
}

inline int* Weights(int* weights) {
  if (weights == &unweighted) return MPI_UNWEIGHTED;
  return weights == &weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

}  // namespace mpid::fortran
