// The constants that Fortran passes by address, and C's for them. Their names and layouts are those
// of MPICH's ABI: common blocks for mpif.h and the mpi module, and variables for mpi_f08.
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

extern int f08_bottom asm("MPIR_F08_MPI_BOTTOM");
extern int f08_in_place asm("MPIR_F08_MPI_IN_PLACE");
extern MPI_Status f08_status_ignore asm("MPIR_F08_MPI_STATUS_IGNORE_OBJ");
extern MPI_Status f08_statuses_ignore asm("MPIR_F08_MPI_STATUSES_IGNORE_OBJ");
extern int f08_buffer_automatic asm("__mpi_f08_link_constants_MOD_mpi_buffer_automatic");
extern int f08_errcodes_ignore asm("__mpi_f08_link_constants_MOD_mpi_errcodes_ignore");
extern int f08_unweighted asm("__mpi_f08_link_constants_MOD_mpi_unweighted");
extern int f08_weights_empty asm("__mpi_f08_link_constants_MOD_mpi_weights_empty");
extern char f08_argv_null asm("__mpi_f08_link_constants_MOD_mpi_argv_null");
extern char f08_argvs_null asm("__mpi_f08_link_constants_MOD_mpi_argvs_null");
#pragma GCC visibility pop

// Each of these knows both sets, since a constant may reach MPI through a routine that has another
// binding.
void* Buffer(void* buffer);
// One or an array. Programs mix the two constants up, and in C they are equal.
MPI_Status* Statuses(MPI_Status* status);
int* ErrorCodes(int* codes);
int* Weights(int* weights);
bool IsNoArguments(const char* arguments);

// What mpi_f08 gives for a buffer that C has detached.
void* Detached(void* buffer);

}  // namespace mpid::fortran
