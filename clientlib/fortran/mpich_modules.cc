// What programs that were compiled with the modules of MPICH 4 or 5 call besides the standard's
// procedures: those modules' own, by gfortran's names for them.

#include "clientlib/fortran/descriptor.h"
#include "clientlib/fortran/fortran_only.h"
#include "clientlib/mpi.h"

// In the mpi module; in mpi_f08; and there between a handle and an integer, in either order.
#define COMPARISON(function, handle, word)                           \
  ALSO(function, __mpi_constants_MOD_##handle##word);                \
  ALSO(function, __mpi_f08_types_MOD_mpi_##handle##_##word);         \
  ALSO(function, __mpi_f08_types_MOD_mpi_##handle##_f08_##word##_f); \
  ALSO(function, __mpi_f08_types_MOD_mpi_##handle##_f_##word##_f08)
#define COMPARISONS(handle)      \
  COMPARISON(Equal, handle, eq); \
  COMPARISON(Unequal, handle, neq);

// The mpi module has one for a scalar and one for a vector.
#define SIZEOF(type, bytes)                               \
  ALSO(Size##bytes, __mpi_sizeofs_MOD_mpi_sizeof_##type); \
  ALSO(Size##bytes, __mpi_sizeofs_MOD_mpi_sizeof_##type##v);
#define F08_SIZEOF(type) ALSO(ElementSize, __mpi_f08_types_MOD_mpi_sizeof_##type);

namespace {

void Store(int bytes, int* size, int* ierror) {
  *size = bytes;
  if (ierror != nullptr) *ierror = MPI_SUCCESS;
}

}  // namespace

// exports.lds hides those with names of our own.
#pragma GCC visibility push(default)
extern "C" {

int Equal(const int* a, const int* b) { return *a == *b ? 1 : 0; }
int Unequal(const int* a, const int* b) { return *a != *b ? 1 : 0; }

void Size1(void* /*x*/, int* size, int* ierror) { Store(1, size, ierror); }
void Size2(void* /*x*/, int* size, int* ierror) { Store(2, size, ierror); }
void Size4(void* /*x*/, int* size, int* ierror) { Store(4, size, ierror); }
void Size8(void* /*x*/, int* size, int* ierror) { Store(8, size, ierror); }
void Size16(void* /*x*/, int* size, int* ierror) { Store(16, size, ierror); }
void ElementSize(const mpid::fortran::Descriptor* x, int* size, int* ierror) {
  Store(static_cast<int>(x->element_size), size, ierror);
}

void CopyStatus(const MPI_Status* from, MPI_Status* to, int* ierror) {
  *to = *from;
  if (ierror != nullptr) *ierror = MPI_SUCCESS;
}
ALSO(CopyStatus, __mpi_f08_types_MOD_mpi_status_f2f08);
ALSO(CopyStatus, __mpi_f08_types_MOD_mpi_status_f082f);

// Tools call it to have the sentinels made known to C, which loading this library has done.
void mpirinitf_() {}

// clang-format off
COMPARISONS(comm) COMPARISONS(datatype) COMPARISONS(errhandler) COMPARISONS(file)
COMPARISONS(group) COMPARISONS(info) COMPARISONS(message) COMPARISONS(op) COMPARISONS(request)
COMPARISONS(session) COMPARISONS(win)

F08_SIZEOF(character) F08_SIZEOF(logical)
F08_SIZEOF(xint8) F08_SIZEOF(xint16) F08_SIZEOF(xint32) F08_SIZEOF(xint64)
F08_SIZEOF(xreal32) F08_SIZEOF(xreal64) F08_SIZEOF(xreal128)
F08_SIZEOF(xcomplex32) F08_SIZEOF(xcomplex64) F08_SIZEOF(xcomplex128)

SIZEOF(i1, 1) SIZEOF(i2, 2) SIZEOF(i8, 8)
// MPICH 4's names.
SIZEOF(ch, 1) SIZEOF(l, 4) SIZEOF(i, 4) SIZEOF(r, 4) SIZEOF(d, 8) SIZEOF(cx, 8)
// MPICH 5's.
SIZEOF(ch1, 1) SIZEOF(l4, 4) SIZEOF(i4, 4) SIZEOF(r4, 4) SIZEOF(r8, 8) SIZEOF(cx8, 8)
SIZEOF(cx16, 16)
// clang-format on

}  // extern "C"
#pragma GCC visibility pop
