// What programs that were compiled with the `mpi` module of MPICH 4 or 5 call besides mpif.h's
// procedures: that module's own, by gfortran's names for them.

#include "clientlib/mpi.h"

#define COMPARISONS(handle)                                                                     \
  int __mpi_constants_MOD_##handle##eq(const int* a, const int* b) { return *a == *b ? 1 : 0; } \
  int __mpi_constants_MOD_##handle##neq(const int* a, const int* b) { return *a != *b ? 1 : 0; }

// For a scalar, and for a vector.
#define SIZEOF(type, bytes)                                                                       \
  void __mpi_sizeofs_MOD_mpi_sizeof_##type(void* /*x*/, int* size, int* ierror) {                 \
    *size = bytes;                                                                                \
    *ierror = MPI_SUCCESS;                                                                        \
  }                                                                                               \
  [[gnu::alias(                                                                                   \
      "__mpi_sizeofs_MOD_mpi_sizeof_" #type)]] void __mpi_sizeofs_MOD_mpi_sizeof_##type##v(void*, \
                                                                                           int*,  \
                                                                                           int*);

#pragma GCC visibility push(default)
extern "C" {

// clang-format off
COMPARISONS(comm) COMPARISONS(datatype) COMPARISONS(errhandler) COMPARISONS(file)
COMPARISONS(group) COMPARISONS(info) COMPARISONS(message) COMPARISONS(op) COMPARISONS(request)
COMPARISONS(session) COMPARISONS(win)

SIZEOF(i1, 1) SIZEOF(i2, 2) SIZEOF(i8, 8)
// MPICH 4's names.
SIZEOF(ch, 1) SIZEOF(l, 4) SIZEOF(i, 4) SIZEOF(r, 4) SIZEOF(d, 8) SIZEOF(cx, 8)
// MPICH 5's.
SIZEOF(ch1, 1) SIZEOF(l4, 4) SIZEOF(i4, 4) SIZEOF(r4, 4) SIZEOF(r8, 8) SIZEOF(cx8, 8)
SIZEOF(cx16, 16)
    // clang-format on

    // Tools call it to have the sentinels made known to C, which loading this library has done.
    void mpirinitf_() {}

}  // extern "C"
#pragma GCC visibility pop
