// The neighbourhood collectives.
#include "clientlib/coll/call.h"
#include "clientlib/coll/collectives.h"
#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

using ops::coll::Blocks;
using ops::coll::Kind;

ops::coll::Neighbors NeighborsOf(const Comm& comm) {
  const Topology* topology = comm.topology();
  if (topology == nullptr) {
    Fail(ErrorClass::kTopology, "comm has no topology, so its ranks have no neighbours");
  }
  return {topology->sources, topology->destinations, topology->kind == TopologyKind::kCart};
}

}  // namespace

int SourceCount(const Comm& comm) { return static_cast<int>(NeighborsOf(comm).sources.size()); }

int DestinationCount(const Comm& comm) {
  return static_cast<int>(NeighborsOf(comm).destinations.size());
}

RefPtr<Request> NeighborAllgather(Form form, const void* send, int64_t send_count,
                                  Datatype& send_type, void* receive, int64_t receive_count,
                                  Datatype& receive_type, Comm& comm) {
  CollectiveCall call(form, Kind::kNeighborAllgather, comm);
  const ops::Buffer own = call.One(send, DestinationCount(comm) == 0 ? 0 : send_count, &send_type);
  const Blocks received = call.Regular(receive, receive_count, SourceCount(comm), &receive_type);
  ops::coll::NeighborAllgather(call.builder(), NeighborsOf(comm), own, received);
  return call.Finish();
}

RefPtr<Request> NeighborAllgatherv(Form form, const void* send, int64_t send_count,
                                   Datatype& send_type, void* receive, IntArray receive_counts,
                                   IntArray displacements, Datatype& receive_type, Comm& comm) {
  CollectiveCall call(form, Kind::kNeighborAllgatherv, comm);
  const ops::Buffer own = call.One(send, DestinationCount(comm) == 0 ? 0 : send_count, &send_type);
  const Blocks received = call.Varying(receive, receive_counts, displacements, &receive_type);
  ops::coll::NeighborAllgather(call.builder(), NeighborsOf(comm), own, received);
  return call.Finish();
}

RefPtr<Request> NeighborAlltoall(Form form, const void* send, int64_t send_count,
                                 Datatype& send_type, void* receive, int64_t receive_count,
                                 Datatype& receive_type, Comm& comm) {
  CollectiveCall call(form, Kind::kNeighborAlltoall, comm);
  const Blocks sent = call.Regular(send, send_count, DestinationCount(comm), &send_type);
  const Blocks received = call.Regular(receive, receive_count, SourceCount(comm), &receive_type);
  ops::coll::NeighborAlltoall(call.builder(), NeighborsOf(comm), sent, received);
  return call.Finish();
}

RefPtr<Request> NeighborAlltoallv(Form form, const void* send, IntArray send_counts,
                                  IntArray send_displacements, Datatype& send_type, void* receive,
                                  IntArray receive_counts, IntArray receive_displacements,
                                  Datatype& receive_type, Comm& comm) {
  CollectiveCall call(form, Kind::kNeighborAlltoallv, comm);
  const Blocks sent = call.Varying(send, send_counts, send_displacements, &send_type);
  const Blocks received =
      call.Varying(receive, receive_counts, receive_displacements, &receive_type);
  ops::coll::NeighborAlltoall(call.builder(), NeighborsOf(comm), sent, received);
  return call.Finish();
}

RefPtr<Request> NeighborAlltoallw(Form form, const void* send, IntArray send_counts,
                                  IntArray send_displacements,
                                  std::span<Datatype* const> send_types, void* receive,
                                  IntArray receive_counts, IntArray receive_displacements,
                                  std::span<Datatype* const> receive_types, Comm& comm) {
  CollectiveCall call(form, Kind::kNeighborAlltoallw, comm);
  const Blocks sent = call.Mixed(send, send_counts, send_displacements, send_types, "sendtypes");
  const Blocks received =
      call.Mixed(receive, receive_counts, receive_displacements, receive_types, "recvtypes");
  ops::coll::NeighborAlltoall(call.builder(), NeighborsOf(comm), sent, received);
  return call.Finish();
}

}  // namespace mpid::lib
