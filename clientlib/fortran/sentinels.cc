#include "clientlib/fortran/sentinels.h"

// gfortran aligns common blocks for its widest vectors, and the linker warns of less. Being in
// .data makes these definitions, to which the linker binds the common blocks of other libraries.
#define SENTINEL [[gnu::aligned(64), gnu::section(".data")]]

namespace mpid::fortran {

SENTINEL BufferBlock buffer_block;
SENTINEL ArrayBlock array_block;
SENTINEL TextBlock text_block;
SENTINEL int unweighted, weights_empty, buffer_automatic;
SENTINEL int f08_bottom, f08_in_place, f08_buffer_automatic;
SENTINEL MPI_Status f08_status_ignore, f08_statuses_ignore;
SENTINEL int f08_errcodes_ignore, f08_unweighted, f08_weights_empty;
SENTINEL char f08_argv_null, f08_argvs_null;

namespace {

static_assert(sizeof(MPI_Status) == 5 * sizeof(int) && MPI_F_SOURCE == 2 && sizeof(MPI_Aint) == 8,
              "mpif.h.in and mpi_f08_types.f90.in say so");

// So that C code can recognize them in what Fortran passes to it (MPI 5.0, section 19.3.5).
[[gnu::constructor]] void ShowStatusesToC() {
  MPI_F_STATUS_IGNORE = reinterpret_cast<MPI_Fint*>(&buffer_block.status_ignore);
  MPI_F_STATUSES_IGNORE = reinterpret_cast<MPI_Fint*>(&array_block.statuses_ignore);
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(&f08_status_ignore);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(&f08_statuses_ignore);
}

}  // namespace

void* Buffer(void* buffer) {
  if (buffer == &buffer_block.bottom || buffer == &f08_bottom) return MPI_BOTTOM;
  if (buffer == &buffer_block.in_place || buffer == &f08_in_place) return MPI_IN_PLACE;
  if (buffer == &buffer_automatic || buffer == &f08_buffer_automatic) return MPI_BUFFER_AUTOMATIC;
  return buffer;
}

MPI_Status* Statuses(MPI_Status* status) {
  const bool ignored = status == &buffer_block.status_ignore || status == &f08_status_ignore ||
                       status == &array_block.statuses_ignore || status == &f08_statuses_ignore;
  return ignored ? MPI_STATUS_IGNORE : status;
}

int* ErrorCodes(int* codes) {
  const bool ignored = codes == &array_block.errcodes_ignore || codes == &f08_errcodes_ignore;
  return ignored ? MPI_ERRCODES_IGNORE : codes;
}

int* Weights(int* weights) {
  if (weights == &unweighted || weights == &f08_unweighted) return MPI_UNWEIGHTED;
  if (weights == &weights_empty || weights == &f08_weights_empty) return MPI_WEIGHTS_EMPTY;
  return weights;
}

bool IsNoArguments(const char* arguments) {
  return arguments == &text_block.argv_null || arguments == &f08_argv_null ||
         arguments == &text_block.argvs_null || arguments == &f08_argvs_null;
}

void* Detached(void* buffer) {
  return buffer == MPI_BUFFER_AUTOMATIC ? &f08_buffer_automatic : buffer;
}

}  // namespace mpid::fortran
