// Attributes across languages (MPI 5.0, section 19.3.7). C's are addresses and Fortran's are
// integers, so one that Fortran sets is kept in a cell here, and libmpi holds the cell's address.
#pragma once

#include "clientlib/mpi.h"

namespace mpid::fortran {

// In MPICH's ABI a predefined key is odd in C, and one more in Fortran.
inline bool IsPredefinedKey(int key) {
  return key >> 16 == MPI_TAG_UB >> 16 || key >> 16 == MPI_WIN_BASE >> 16;
}
inline int Key(int key) { return IsPredefinedKey(key) ? (key - 1) | 1 : key; }

// For the keys that Fortran makes and frees.
void RememberKey(int key);
void ForgetKey(int key);

// What C sees of an attribute that Fortran sets, and the reverse.
void* NewAttribute(int key, MPI_Aint value);
MPI_Aint AttributeValue(int key, void* attribute);
// Frees its cell, if it has one of its own.
void DropAttribute(void* attribute);

// A key that Fortran makes has these callbacks in C, and this extra state. That of MPI-1's keys is
// a plain INTEGER, as are their attributes.
MPI_Comm_copy_attr_function CopyAttribute;
MPI_Comm_delete_attr_function DeleteAttribute;
void* KeyState(void* copy, void* erase, const MPI_Aint* extra_state);
void* KeyState(void* copy, void* erase, const int* extra_state);

}  // namespace mpid::fortran
