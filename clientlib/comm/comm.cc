#include "clientlib/comm/comm.h"

#include "clientlib/comm/health.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

void Comm::CreateNamed() {
  auto* world =
      new Comm(Name::kWorld, ops::Context::Make({Self().world, 0}, 0), Group::World(nullptr));
  world->set_name("MPI_COMM_WORLD");
  auto* self = new Comm(Name::kSelf, ops::Context::Make(Self(), 1), Group::OnlySelf(nullptr));
  self->set_name("MPI_COMM_SELF");
  named_ = {world, self};
  // They outlive MPI_Finalize, and must not look lost to a leak checker.
  [[gnu::used]] static const std::array kept = {world, self};
}

Comm::Comm(ops::Context context, RefPtr<Group> group, RefPtr<Group> remote)
    : context_(context),
      rank_(group->rank()),
      peer_count_((remote ? remote : group)->size()),
      group_(std::move(group)),
      peers_(remote ? std::move(remote) : group_) {
  OnMembersKnown();
}

Comm::Comm(Name name, ops::Context context, RefPtr<Group> group)
    : ErrorSource(name),
      context_(context),
      rank_(group->rank()),
      peer_count_(group->size()),
      group_(std::move(group)),
      peers_(group_) {
  OnMembersKnown();
}

void Comm::Regroup(RefPtr<Group> group, RefPtr<Group> remote) {
  label_.SetGroups(group->members(), remote ? remote->members() : ops::Members());
  group_ = std::move(group);
  peers_ = remote ? std::move(remote) : group_;
  rank_ = group_->rank();
  peer_count_ = peers_->size();
  OnMembersKnown();
}

void Comm::OnMembersKnown() {
  if (Troubled()) BanIfIncomplete(*this);
  if (!is_inter()) return;
  local_ = MakeRef<Comm>(NextChild().Add((*group_)[0]).context(), group_);
  HealthOf(*local_).RevokeWith(*this);
}

void Comm::Close() {
  attributes_.DeleteAll(*this);
  for (const std::unique_ptr<CommState>& state : states_) {
    if (state) state->OnFree();
  }
  if (local_) local_->Close();
}

}  // namespace mpid::lib
