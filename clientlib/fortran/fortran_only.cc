#include "clientlib/fortran/fortran_only.h"

#include <initializer_list>

#include "clientlib/fortran/descriptor.h"
#include "clientlib/mpi.h"

// mpi_f08's predefined callbacks have these names in programs that were built against MPICH.
#define ALSO_AS_CALLBACK(function, name) \
  ALSO(function, name##_);               \
  ALSO(function, __mpi_f08_callbacks_MOD_##name)

#pragma GCC visibility push(default)
extern "C" {

// Only their addresses matter.
void mpi_conversion_fn_null_() {}
ALSO(mpi_conversion_fn_null_, __mpi_f08_callbacks_MOD_mpi_conversion_fn_null);
ALSO_AS_CALLBACK(mpi_conversion_fn_null_, mpi_conversion_fn_null_c);

void mpi_comm_dup_fn_(int* /*owner*/, int* /*key*/, void* /*extra_state*/, const MPI_Aint* value,
                      MPI_Aint* copy, int* flag, int* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}
ALSO(mpi_comm_dup_fn_, __mpi_f08_callbacks_MOD_mpi_comm_dup_fn);
ALSO_AS_CALLBACK(mpi_comm_dup_fn_, mpi_type_dup_fn);
ALSO_AS_CALLBACK(mpi_comm_dup_fn_, mpi_win_dup_fn);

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
ALSO_AS_CALLBACK(mpi_null_copy_fn_, mpi_comm_null_copy_fn);
ALSO_AS_CALLBACK(mpi_null_copy_fn_, mpi_type_null_copy_fn);
ALSO_AS_CALLBACK(mpi_null_copy_fn_, mpi_win_null_copy_fn);

void mpi_null_delete_fn_(int* /*owner*/, int* /*key*/, void* /*value*/, void* /*extra_state*/,
                         int* ierror) {
  *ierror = MPI_SUCCESS;
}
ALSO_AS_CALLBACK(mpi_null_delete_fn_, mpi_comm_null_delete_fn);
ALSO_AS_CALLBACK(mpi_null_delete_fn_, mpi_type_null_delete_fn);
ALSO_AS_CALLBACK(mpi_null_delete_fn_, mpi_win_null_delete_fn);

// Its work is done by the caller's compiler, which cannot know that it does none.
void mpi_f_sync_reg_(void* /*buffer*/) {}
ALSO(mpi_f_sync_reg_, pmpi_f_sync_reg_);
ALSO(mpi_f_sync_reg_, mpi_f_sync_reg_f08ts_);
ALSO(mpi_f_sync_reg_, pmpi_f_sync_reg_f08ts_);

void mpi_sizeof_f08ts_(const mpid::fortran::Descriptor* x, int* size, int* ierror) {
  *size = static_cast<int>(x->element_size);
  if (ierror != nullptr) *ierror = MPI_SUCCESS;
}
ALSO(mpi_sizeof_f08ts_, pmpi_sizeof_f08ts_);

}  // extern "C"
#pragma GCC visibility pop

namespace mpid::fortran {

// In a program that is not position-independent, each name has an address of its own.
bool IsNoConversion(const void* procedure) {
  for (const auto function : {mpi_conversion_fn_null_, mpi_conversion_fn_null_c_,
                              __mpi_f08_callbacks_MOD_mpi_conversion_fn_null,
                              __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c}) {
    if (procedure == reinterpret_cast<void*>(function)) return true;
  }
  return false;
}

}  // namespace mpid::fortran
