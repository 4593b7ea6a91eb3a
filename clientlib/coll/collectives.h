// The collectives of MPI 5.0, chapter 6 and section 8.6. Each checks its arguments, builds this
// rank's schedule, and then runs it or returns a request for it, as its form says.
//
// A datatype or operation is null where the standard calls it insignificant.
#pragma once

#include <cstdint>
#include <span>

#include "clientlib/coll/form.h"
#include "clientlib/comm/comm.h"
#include "clientlib/core/views.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/op/op.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

// The blocking calls that programs make most often (blocking.cc).
void Barrier(Comm& comm);
void Bcast(void* buffer, int64_t count, Datatype* type, int root, Comm& comm);
void Allreduce(const void* send, void* receive, int64_t count, Datatype& type, Op& op, Comm& comm);

// movement.cc
RefPtr<Request> Barrier(Form form, Comm& comm, ops::coll::Kind kind = ops::coll::Kind::kBarrier);
RefPtr<Request> Bcast(Form form, void* buffer, int64_t count, Datatype* type, int root, Comm& comm);
RefPtr<Request> Gather(Form form, const void* send, int64_t send_count, Datatype* send_type,
                       void* receive, int64_t receive_count, Datatype* receive_type, int root,
                       Comm& comm);
RefPtr<Request> Gatherv(Form form, const void* send, int64_t send_count, Datatype* send_type,
                        void* receive, IntArray receive_counts, IntArray displacements,
                        Datatype* receive_type, int root, Comm& comm);
RefPtr<Request> Scatter(Form form, const void* send, int64_t send_count, Datatype* send_type,
                        void* receive, int64_t receive_count, Datatype* receive_type, int root,
                        Comm& comm);
RefPtr<Request> Scatterv(Form form, const void* send, IntArray send_counts, IntArray displacements,
                         Datatype* send_type, void* receive, int64_t receive_count,
                         Datatype* receive_type, int root, Comm& comm);
RefPtr<Request> Allgather(Form form, const void* send, int64_t send_count, Datatype* send_type,
                          void* receive, int64_t receive_count, Datatype& receive_type, Comm& comm);
RefPtr<Request> Allgatherv(Form form, const void* send, int64_t send_count, Datatype* send_type,
                           void* receive, IntArray receive_counts, IntArray displacements,
                           Datatype& receive_type, Comm& comm);
RefPtr<Request> Alltoall(Form form, const void* send, int64_t send_count, Datatype* send_type,
                         void* receive, int64_t receive_count, Datatype& receive_type, Comm& comm);
RefPtr<Request> Alltoallv(Form form, const void* send, IntArray send_counts,
                          IntArray send_displacements, Datatype* send_type, void* receive,
                          IntArray receive_counts, IntArray receive_displacements,
                          Datatype& receive_type, Comm& comm);
RefPtr<Request> Alltoallw(Form form, const void* send, IntArray send_counts,
                          IntArray send_displacements, std::span<Datatype* const> send_types,
                          void* receive, IntArray receive_counts, IntArray receive_displacements,
                          std::span<Datatype* const> receive_types, Comm& comm);

// reductions.cc
RefPtr<Request> Reduce(Form form, const void* send, void* receive, int64_t count, Datatype* type,
                       Op* op, int root, Comm& comm);
RefPtr<Request> Allreduce(Form form, const void* send, void* receive, int64_t count, Datatype& type,
                          Op& op, Comm& comm);
RefPtr<Request> ReduceScatter(Form form, const void* send, void* receive, IntArray counts,
                              Datatype& type, Op& op, Comm& comm);
RefPtr<Request> ReduceScatterBlock(Form form, const void* send, void* receive, int64_t count,
                                   Datatype& type, Op& op, Comm& comm);
RefPtr<Request> Scan(Form form, const void* send, void* receive, int64_t count, Datatype& type,
                     Op& op, Comm& comm);
RefPtr<Request> Exscan(Form form, const void* send, void* receive, int64_t count, Datatype& type,
                       Op& op, Comm& comm);

// neighbor.cc
RefPtr<Request> NeighborAllgather(Form form, const void* send, int64_t send_count,
                                  Datatype& send_type, void* receive, int64_t receive_count,
                                  Datatype& receive_type, Comm& comm);
RefPtr<Request> NeighborAllgatherv(Form form, const void* send, int64_t send_count,
                                   Datatype& send_type, void* receive, IntArray receive_counts,
                                   IntArray displacements, Datatype& receive_type, Comm& comm);
RefPtr<Request> NeighborAlltoall(Form form, const void* send, int64_t send_count,
                                 Datatype& send_type, void* receive, int64_t receive_count,
                                 Datatype& receive_type, Comm& comm);
RefPtr<Request> NeighborAlltoallv(Form form, const void* send, IntArray send_counts,
                                  IntArray send_displacements, Datatype& send_type, void* receive,
                                  IntArray receive_counts, IntArray receive_displacements,
                                  Datatype& receive_type, Comm& comm);
RefPtr<Request> NeighborAlltoallw(Form form, const void* send, IntArray send_counts,
                                  IntArray send_displacements,
                                  std::span<Datatype* const> send_types, void* receive,
                                  IntArray receive_counts, IntArray receive_displacements,
                                  std::span<Datatype* const> receive_types, Comm& comm);

}  // namespace mpid::lib
