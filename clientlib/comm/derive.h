// The constructors whose members can each work out the group and the context.
#pragma once

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

// A communicator that has its parent's error handler, or none if this process is not in `group`.
RefPtr<Comm> ChildOf(const Comm& parent, ops::Context context, RefPtr<Group> group,
                     RefPtr<Group> remote = {});

// Every constructor holds its ranks until all have entered it, as in MPICH and Open MPI. Programs
// count on that to keep apart two exchanges that use the same tag.
void AwaitMakers(Comm& comm);

RefPtr<Comm> CommDup(Comm& comm, const Info* info = nullptr);
RefPtr<Request> StartCommDup(RefPtr<Comm>& copy, Comm& comm, const Info* info = nullptr);

// All members of the intracommunicator call it, with groups that are equal or disjoint.
RefPtr<Comm> Subcomm(Comm& comm, RefPtr<Group> group);

// Throws MPI_ERR_GROUP unless all of `group` is in the local group of `comm`.
void RequireSubgroup(const Comm& comm, const Group& group);

}  // namespace mpid::lib
