#include "clientlib/fortran/sentinels.h"

#include <cstddef>

namespace mpid::fortran {

// gfortran aligns common blocks for its widest vectors, and the linker warns of less. Being in
// .data makes them definitions, to which the linker binds the common blocks of other libraries.
constexpr size_t kAlignment = 64;
alignas(kAlignment) [[gnu::section(".data")]] BufferBlock buffer_block;
alignas(kAlignment) [[gnu::section(".data")]] ArrayBlock array_block;
alignas(kAlignment) [[gnu::section(".data")]] TextBlock text_block;
alignas(kAlignment) [[gnu::section(".data")]] int unweighted;
alignas(kAlignment) [[gnu::section(".data")]] int weights_empty;
alignas(kAlignment) [[gnu::section(".data")]] int buffer_automatic;

namespace {

static_assert(sizeof(MPI_Status) == 5 * sizeof(int) && MPI_F_SOURCE == 2 && sizeof(MPI_Aint) == 8,
              "mpif.h.in and mpi_f08_types.f90.in say so");

// So that C code can recognize them in what Fortran passes to it (MPI 5.0, section 19.3.5).
[[gnu::constructor]] void ShowStatusesToC() {
  MPI_F_STATUS_IGNORE = reinterpret_cast<MPI_Fint*>(&buffer_block.status_ignore);
  MPI_F_STATUSES_IGNORE = reinterpret_cast<MPI_Fint*>(&array_block.statuses_ignore);
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(&buffer_block.status_ignore);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(&array_block.statuses_ignore);
}

}  // namespace
}  // namespace mpid::fortran
