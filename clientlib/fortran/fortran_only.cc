#include "clientlib/fortran/fortran_only.h"

#include "clientlib/fortran/descriptor.h"
#include "clientlib/mpi.h"

// Exports `function` under one more name.
#define ALSO(function, name) [[gnu::alias(#function)]] decltype(function) name

#pragma GCC visibility push(default)
extern "C" {

void mpi_conversion_fn_null_() {}
void mpi_conversion_fn_null_c_() {}

void mpi_comm_dup_fn_(int* /*owner*/, int* /*key*/, void* /*extra_state*/, const MPI_Aint* value,
                      MPI_Aint* copy, int* flag, int* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}
ALSO(mpi_comm_dup_fn_, mpi_type_dup_fn_);
ALSO(mpi_comm_dup_fn_, mpi_win_dup_fn_);

void mpi_dup_fn_(int* /*owner*/, int* /*key*/, void* /*extra_state*/, const int* value, int* copy,
                 int* flag, int* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void mpi_null_copy_fn_(int* /*owner*/, int* /*key*/, void* /*extra_state*/, void* /*value*/,
                       void* /*copy*/, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}
ALSO(mpi_null_copy_fn_, mpi_comm_null_copy_fn_);
ALSO(mpi_null_copy_fn_, mpi_type_null_copy_fn_);
ALSO(mpi_null_copy_fn_, mpi_win_null_copy_fn_);

void mpi_null_delete_fn_(int* /*owner*/, int* /*key*/, void* /*value*/, void* /*extra_state*/,
                         int* ierror) {
  *ierror = MPI_SUCCESS;
}
ALSO(mpi_null_delete_fn_, mpi_comm_null_delete_fn_);
ALSO(mpi_null_delete_fn_, mpi_type_null_delete_fn_);
ALSO(mpi_null_delete_fn_, mpi_win_null_delete_fn_);

// Its work is done by the caller's compiler, which cannot know that it does none.
void mpi_f_sync_reg_(void* /*buffer*/) {}
ALSO(mpi_f_sync_reg_, pmpi_f_sync_reg_);
ALSO(mpi_f_sync_reg_, mpi_f_sync_reg_f08ts_);
ALSO(mpi_f_sync_reg_, pmpi_f_sync_reg_f08ts_);

void mpi_sizeof_(const mpid::fortran::Descriptor* x, int* size, int* ierror) {
  *size = static_cast<int>(x->element_size);
  if (ierror != nullptr) *ierror = MPI_SUCCESS;
}
ALSO(mpi_sizeof_, pmpi_sizeof_);

}  // extern "C"
#pragma GCC visibility pop
