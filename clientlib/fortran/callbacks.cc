#include "clientlib/fortran/callbacks.h"

#include <memory>

#include "clientlib/fortran/fortran_only.h"

namespace mpid::fortran {
namespace {

struct RequestProcedures {
  void* query;
  void* free;
  void* cancel;
  MPI_Aint* extra_state;
};

struct DatarepProcedures {
  void* read;
  void* write;
  void* extent;
  MPI_Aint extra_state;
};

// Gives the procedure's IERROR.
template <typename... Args>
int Call(void* procedure, Args*... args) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Args*..., int*)>(procedure)(args..., &code);
  return code;
}

template <typename Count, void* DatarepProcedures::*kWhich>
int Convert(void* memory, MPI_Datatype type, Count count, void* file, MPI_Offset position,
            void* state) {
  auto& procedures = *static_cast<DatarepProcedures*>(state);
  return Call(procedures.*kWhich, memory, &type, &count, file, &position, &procedures.extra_state);
}

}  // namespace

void* RequestState(void* query, void* free, void* cancel, MPI_Aint* extra_state) {
  return new RequestProcedures{query, free, cancel, extra_state};
}

int QueryRequest(void* state, MPI_Status* status) {
  const auto& procedures = *static_cast<RequestProcedures*>(state);
  return Call(procedures.query, procedures.extra_state, status);
}

int FreeRequest(void* state) {
  const std::unique_ptr<RequestProcedures> procedures(static_cast<RequestProcedures*>(state));
  return Call(procedures->free, procedures->extra_state);
}

int CancelRequest(void* state, int complete) {
  const auto& procedures = *static_cast<RequestProcedures*>(state);
  return Call(procedures.cancel, procedures.extra_state, &complete);
}

// A representation stays registered until the process ends.
void* DatarepState(void* read, void* write, void* extent, const MPI_Aint* extra_state) {
  return new DatarepProcedures{read, write, extent, *extra_state};
}

template <typename Count>
ConversionFunction<Count>* Converter(void* procedure, bool reads) {
  if (IsNoConversion(procedure)) return nullptr;
  return reads ? Convert<Count, &DatarepProcedures::read>
               : Convert<Count, &DatarepProcedures::write>;
}
template ConversionFunction<int>* Converter(void*, bool);
template ConversionFunction<MPI_Count>* Converter(void*, bool);

int ExtentInFile(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto& procedures = *static_cast<DatarepProcedures*>(state);
  return Call(procedures.extent, &type, extent, &procedures.extra_state);
}

}  // namespace mpid::fortran
