// The blocking collectives that programs, and the library itself, call most often.
#include "clientlib/coll/collectives.h"

namespace mpid::lib {

void Barrier(Comm& comm) { Barrier(Form::kBlocking, comm); }

void Bcast(void* buffer, int64_t count, Datatype* type, int root, Comm& comm) {
  Bcast(Form::kBlocking, buffer, count, type, root, comm);
}

void Allreduce(const void* send, void* receive, int64_t count, Datatype& type, Op& op, Comm& comm) {
  Allreduce(Form::kBlocking, send, receive, count, type, op, comm);
}

}  // namespace mpid::lib
