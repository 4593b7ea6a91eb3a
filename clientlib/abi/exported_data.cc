// What a library exports besides the standard's functions.

#include <array>

#include "clientlib/abi/mpi_types.h"

namespace {

// Only their addresses matter.
std::array<MPI_Fint, 5> marks;
std::array<MPI_F08_status, 2> f08_marks;

}  // namespace

MPI_Fint* MPI_F_STATUS_IGNORE = &marks[2];
MPI_Fint* MPI_F_STATUSES_IGNORE = &marks[3];
MPI_F08_status* MPI_F08_STATUS_IGNORE = &f08_marks[0];
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &f08_marks[1];

#ifndef MPI_ABI
int* const MPI_UNWEIGHTED = &marks[0];
int* const MPI_WEIGHTS_EMPTY = &marks[1];
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES =
    reinterpret_cast<MPIR_T_pvar_handle_s*>(&marks[4]);

int MPIR_Dup_fn(int /*handle*/, int /*keyval*/, void* /*extra_state*/, void* value_in,
                void* value_out, int* flag) {
  *static_cast<void**>(value_out) = value_in;
  *flag = 1;
  return MPI_SUCCESS;
}
#endif
