#include "clientlib/comm/derive.h"

#include <utility>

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

RefPtr<Comm> CommDup(Comm& comm, const Info* info) {
  RequireUnrevoked(comm);
  RefPtr<Comm> copy = ChildOf(comm, comm.NextChild().context(), &comm.group(),
                              comm.is_inter() ? &comm.peers() : nullptr);
  copy->set_topology(comm.topology());
  if (info != nullptr) CommSetInfo(*copy, info);
  comm.attributes().CopyTo(comm, *copy, copy->attributes());
  return copy;
}

RefPtr<Comm> Subcomm(Comm& comm, RefPtr<Group> group) {
  RequireUnrevoked(comm);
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
