#include "clientlib/comm/derive.h"

#include <utility>

#include "clientlib/coll/collectives.h"
#include "clientlib/coll/plain.h"
#include "clientlib/comm/accessors.h"
#include "clientlib/comm/group_algebra.h"
#include "clientlib/comm/health.h"
#include "clientlib/core/error.h"

namespace mpid::lib {

RefPtr<Comm> ChildOf(const Comm& parent, ops::Context context, RefPtr<Group> group,
                     RefPtr<Group> remote) {
  if (group->rank() == kUndefined) return {};
  RefPtr<Comm> child = MakeRef<Comm>(context, std::move(group), std::move(remote));
  if (parent.has_errhandler()) child->set_errhandler(&parent.errhandler());
  return child;
}

void AwaitMakers(Comm& comm) { AwaitAllRanks(comm, ops::coll::Kind::kNewCommunicator); }

namespace {

// For constructors that need nothing from the others, and so succeed although one is lost.
void AwaitLiveMakers(Comm& comm) {
  RequireUnrevoked(comm);
  try {
    AwaitMakers(comm);
  } catch (const Error& error) {
    if (error.code() != ErrorClass::kProcFailed) throw;
  }
}

RefPtr<Comm> CopyOf(Comm& comm, const Info* info) {
  RefPtr<Comm> copy = ChildOf(comm, comm.NextChild().context(), &comm.group(),
                              comm.is_inter() ? &comm.peers() : nullptr);
  copy->set_topology(comm.topology());
  if (info != nullptr) CommSetInfo(*copy, info);
  comm.attributes().CopyTo(comm, *copy, copy->attributes());
  return copy;
}

}  // namespace

RefPtr<Comm> CommDup(Comm& comm, const Info* info) {
  AwaitLiveMakers(comm);
  return CopyOf(comm, info);
}

RefPtr<Request> StartCommDup(RefPtr<Comm>& copy, Comm& comm, const Info* info) {
  RequireUnrevoked(comm);
  // First, so that a callback which fails on one rank leaves no other waiting.
  RefPtr<Request> all_have_come =
      Barrier(Form::kInternalNonblocking, comm, ops::coll::Kind::kCommIdup);
  try {
    copy = CopyOf(comm, info);
  } catch (...) {
    Abandon(std::move(all_have_come));
    throw;
  }
  return all_have_come;
}

RefPtr<Comm> Subcomm(Comm& comm, RefPtr<Group> group) {
  AwaitLiveMakers(comm);
  ContextDigest digest = comm.NextChild();
  if (group->size() == 0) return {};
  const ops::Context context = digest.Add((*group)[0]).context();
  return ChildOf(comm, context, std::move(group));
}

void RequireSubgroup(const Comm& comm, const Group& group) {
  if (&group != &comm.group() && CountShared(group, comm.group()) != group.size()) {
    Fail(ErrorClass::kGroup, "group has members that are not in comm");
  }
}

}  // namespace mpid::lib
