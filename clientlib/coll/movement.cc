// The collectives that move data without changing it, and the barrier.
#include "clientlib/coll/call.h"
#include "clientlib/coll/collectives.h"

namespace mpid::lib {
namespace {

using ops::coll::Blocks;
using ops::coll::Kind;

// The block that this rank gives to a gather, or gets from a scatter, when `all` is at the root.
ops::Buffer OwnBlock(CollectiveCall& call, const void* buffer, const char* name, int64_t count,
                     Datatype* type, const Blocks& all, int root, const Comm& comm) {
  if (root < 0) return {};
  const bool is_root = IsRoot(root, comm);
  if (WorksInPlace(buffer, name, comm, is_root)) return all[root];
  const ops::Buffer own = call.One(buffer, count, type);
  if (is_root) CheckApart(own, all[root]);
  return own;
}

RefPtr<Request> FinishAllgather(CollectiveCall& call, const void* send, int64_t count,
                                Datatype* type, const Blocks& all, const Comm& comm) {
  ops::Buffer own = all[comm.is_inter() ? 0 : comm.rank()];
  if (!WorksInPlace(send, "sendbuf", comm)) {
    const ops::Buffer place = std::exchange(own, call.One(send, count, type));
    CheckApart(own, place);
  }
  ops::coll::Allgather(call.builder(), own, all);
  return call.Finish();
}

RefPtr<Request> FinishAlltoall(CollectiveCall& call, const void* send, const Blocks& sent,
                               const void* receive, const Blocks& received, const Comm& comm) {
  if (WorksInPlace(send, "sendbuf", comm)) {
    ops::coll::AlltoallInPlace(call.builder(), received);
    return call.Finish();
  }
  if (send == receive) {
    for (int peer = 0; peer < comm.peer_count(); ++peer) CheckApart(sent[peer], received[peer]);
  }
  ops::coll::Alltoall(call.builder(), sent, received);
  return call.Finish();
}

}  // namespace

RefPtr<Request> Barrier(Form form, Comm& comm, Kind kind) {
  const Arguments arguments{kind, kProcNull, {}, {}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  ops::coll::Barrier(call.builder());
  return call.Finish();
}

RefPtr<Request> Bcast(Form form, void* buffer, int64_t count, Datatype* type, int root,
                      Comm& comm) {
  const Arguments arguments{Kind::kBcast, root, {buffer, count, type}, {}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  if (root != kProcNull)
    ops::coll::Bcast(call.builder(), call.One(buffer, count, type), call.root());
  return call.Finish();
}

RefPtr<Request> Gather(Form form, const void* send, int64_t send_count, Datatype* send_type,
                       void* receive, int64_t receive_count, Datatype* receive_type, int root,
                       Comm& comm) {
  const Arguments arguments{
      Kind::kGather, root, {send, send_count, send_type}, {receive, receive_count, receive_type}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Blocks all = call.Regular(receive, receive_count, comm.peer_count(), receive_type);
  const ops::Buffer own = OwnBlock(call, send, "sendbuf", send_count, send_type, all, root, comm);
  if (root != kProcNull) ops::coll::Gather(call.builder(), own, all, call.root());
  return call.Finish();
}

RefPtr<Request> Gatherv(Form form, const void* send, int64_t send_count, Datatype* send_type,
                        void* receive, IntArray receive_counts, IntArray displacements,
                        Datatype* receive_type, int root, Comm& comm) {
  CollectiveCall call(form, Kind::kGatherv, comm, root);
  const Blocks all = call.Varying(receive, receive_counts, displacements, receive_type);
  const ops::Buffer own = OwnBlock(call, send, "sendbuf", send_count, send_type, all, root, comm);
  if (root != kProcNull) ops::coll::Gatherv(call.builder(), own, all, call.root());
  return call.Finish();
}

RefPtr<Request> Scatter(Form form, const void* send, int64_t send_count, Datatype* send_type,
                        void* receive, int64_t receive_count, Datatype* receive_type, int root,
                        Comm& comm) {
  const Arguments arguments{
      Kind::kScatter, root, {send, send_count, send_type}, {receive, receive_count, receive_type}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Blocks all = call.Regular(send, send_count, comm.peer_count(), send_type);
  const ops::Buffer own =
      OwnBlock(call, receive, "recvbuf", receive_count, receive_type, all, root, comm);
  if (root != kProcNull) ops::coll::Scatter(call.builder(), all, own, call.root());
  return call.Finish();
}

RefPtr<Request> Scatterv(Form form, const void* send, IntArray send_counts, IntArray displacements,
                         Datatype* send_type, void* receive, int64_t receive_count,
                         Datatype* receive_type, int root, Comm& comm) {
  CollectiveCall call(form, Kind::kScatterv, comm, root);
  const Blocks all = call.Varying(send, send_counts, displacements, send_type);
  const ops::Buffer own =
      OwnBlock(call, receive, "recvbuf", receive_count, receive_type, all, root, comm);
  if (root != kProcNull) ops::coll::Scatterv(call.builder(), all, own, call.root());
  return call.Finish();
}

RefPtr<Request> Allgather(Form form, const void* send, int64_t send_count, Datatype* send_type,
                          void* receive, int64_t receive_count, Datatype& receive_type,
                          Comm& comm) {
  const Arguments arguments{Kind::kAllgather,
                            kProcNull,
                            {send, send_count, send_type},
                            {receive, receive_count, &receive_type}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Blocks all = call.Regular(receive, receive_count, comm.peer_count(), &receive_type);
  return FinishAllgather(call, send, send_count, send_type, all, comm);
}

RefPtr<Request> Allgatherv(Form form, const void* send, int64_t send_count, Datatype* send_type,
                           void* receive, IntArray receive_counts, IntArray displacements,
                           Datatype& receive_type, Comm& comm) {
  CollectiveCall call(form, Kind::kAllgatherv, comm);
  const Blocks all = call.Varying(receive, receive_counts, displacements, &receive_type);
  return FinishAllgather(call, send, send_count, send_type, all, comm);
}

RefPtr<Request> Alltoall(Form form, const void* send, int64_t send_count, Datatype* send_type,
                         void* receive, int64_t receive_count, Datatype& receive_type, Comm& comm) {
  const Arguments arguments{Kind::kAlltoall,
                            kProcNull,
                            {send, send_count, send_type},
                            {receive, receive_count, &receive_type}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Blocks sent = call.Regular(send, send_count, comm.peer_count(), send_type);
  const Blocks received = call.Regular(receive, receive_count, comm.peer_count(), &receive_type);
  return FinishAlltoall(call, send, sent, receive, received, comm);
}

RefPtr<Request> Alltoallv(Form form, const void* send, IntArray send_counts,
                          IntArray send_displacements, Datatype* send_type, void* receive,
                          IntArray receive_counts, IntArray receive_displacements,
                          Datatype& receive_type, Comm& comm) {
  CollectiveCall call(form, Kind::kAlltoallv, comm);
  const Blocks sent = call.Varying(send, send_counts, send_displacements, send_type);
  const Blocks received =
      call.Varying(receive, receive_counts, receive_displacements, &receive_type);
  return FinishAlltoall(call, send, sent, receive, received, comm);
}

RefPtr<Request> Alltoallw(Form form, const void* send, IntArray send_counts,
                          IntArray send_displacements, std::span<Datatype* const> send_types,
                          void* receive, IntArray receive_counts, IntArray receive_displacements,
                          std::span<Datatype* const> receive_types, Comm& comm) {
  CollectiveCall call(form, Kind::kAlltoallw, comm);
  const Blocks sent = call.Mixed(send, send_counts, send_displacements, send_types, "sendtypes");
  const Blocks received =
      call.Mixed(receive, receive_counts, receive_displacements, receive_types, "recvtypes");
  return FinishAlltoall(call, send, sent, receive, received, comm);
}

}  // namespace mpid::lib
