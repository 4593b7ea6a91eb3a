#include "clientlib/abi/handles.h"

namespace mpid::lib::abi {

void FailHandle(HandleKind kind, const char* name, uint32_t bits) {
  if (bits == Encode(kind)) Fail(ErrorClassFor(kind), "%s is %s", name, Spelling(kind));
  if (NamedComm comm{}; kind == HandleKind::kComm && Decode(bits, comm)) {
    Fail(ErrorClass::kComm, "%s is %s, which exists only between MPI_Init and MPI_Finalize", name,
         Spelling(comm));
  }
  FailBadHandle(kind, name, bits);
}

}  // namespace mpid::lib::abi
