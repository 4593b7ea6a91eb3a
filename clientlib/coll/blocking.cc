// The blocking collectives that programs call most often.
#include "clientlib/coll/collectives.h"
#include "clientlib/coll/shared_collective.h"

namespace mpid::lib {

void Barrier(Comm& comm) {
  if (SharedCollective* collective = SharedCollective::For(comm, 0))
    return collective->Barrier(Form::kBlocking, ops::coll::Kind::kBarrier);
  Barrier(Form::kBlocking, comm);
}

void Bcast(void* buffer, int64_t count, Datatype* type, int root, Comm& comm) {
  Bcast(Form::kBlocking, buffer, count, type, root, comm);
}

[[gnu::flatten]] void Allreduce(const void* send, void* receive, int64_t count, Datatype& type,
                                Op& op, Comm& comm) {
  // Whatever is wrong with the arguments throws before this rank counts as having called.
  if (count != 0 && op.predefined() && type.dense() && type.true_lower() == 0 && send != receive &&
      !IsInPlace(receive) && !(IsInPlace(send) && comm.is_inter())) {
    const ops::Reduction reduction = op.ReductionFor(type);
    const void* own = IsInPlace(send) ? receive : send;
    type.BufferAt(own, count);
    const uint64_t bytes = type.BufferAt(receive, count).bytes;
    if (SharedCollective* collective = bytes != 0 ? SharedCollective::For(comm, bytes) : nullptr) {
      return collective->Allreduce(Form::kBlocking, own, receive, static_cast<uint64_t>(count),
                                   bytes, reduction);
    }
  }
  Allreduce(Form::kBlocking, send, receive, count, type, op, comm);
}

}  // namespace mpid::lib
