#include "clientlib/comm/comm.h"

#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

void Comm::CreateNamed() {
  const ops::ProcessId first{Self().world, 0};
  auto* world = new Comm(Name::kWorld, ContextRange::BlockOf(ops::Context::Make(first, 0)),
                         Group::Spaced(first, 1, Job().size()));
  world->set_name("MPI_COMM_WORLD");
  auto* self = new Comm(Name::kSelf, ContextRange::BlockOf(ops::Context::Make(Self(), 1)),
                        Group::Spaced(Self(), 1, 1));
  self->set_name("MPI_COMM_SELF");
  named_ = {world, self};
}

Comm::Comm(ContextRange contexts, RefPtr<Group> group, RefPtr<Group> remote)
    : rank_(group->rank()),
      peer_count_((remote ? remote : group)->size()),
      group_(std::move(group)),
      peers_(remote ? std::move(remote) : group_) {
  if (is_inter()) local_ = MakeRef<Comm>(ContextRange(), group_);
  if (!contexts.empty()) SetContexts(contexts);
}

Comm::Comm(Name name, ContextRange contexts, RefPtr<Group> group)
    : ErrorSource(name),
      rank_(group->rank()),
      peer_count_(group->size()),
      group_(std::move(group)),
      peers_(group_) {
  SetContexts(contexts);
}

void Comm::SetContexts(ContextRange contexts) {
  context_ = contexts[0];
  if (local_) local_->context_ = contexts[is_first_side() ? 1 : 2];
  spare_contexts_ = contexts.Rest();
}

void Comm::Close() {
  attributes_.DeleteAll(*this);
  for (const std::unique_ptr<CommState>& state : states_) {
    if (state) state->OnFree();
  }
  if (local_) local_->Close();
}

}  // namespace mpid::lib
