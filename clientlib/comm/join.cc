#include "clientlib/comm/join.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/accessors.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/group_algebra.h"
#include "clientlib/core/error.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

// Rank 0 makes a context, and it goes down a binomial tree. Calls that meet at the same `place`
// have the same tree, so their messages stay in order. Those below a failed process get an empty
// context. The messages belong to `parent`, if there is one, so that revoking it ends the wait.
ops::Context AgreeOnContext(const Group& group, ContextDigest place, const Comm* parent) {
  const ops::Context digest = place.Add(group).context();
  const ops::Context meeting =
      (parent != nullptr ? parent->context() : digest).On(ops::Plane::kTagged);
  const auto tag = static_cast<int64_t>(digest.serial >> 1 | uint64_t{1} << 62);  // No program's.
  const int rank = group.rank();
  const int above = rank - static_cast<int>(std::bit_floor(static_cast<unsigned>(rank)));
  ops::Context context = rank == 0 ? NewContext() : ops::Context();
  const ops::Buffer bytes = ops::Buffer::InRank(&context, sizeof context);
  const auto despite_failure = [](auto transfer) {
    try {
      transfer();
    } catch (const Error& error) {
      if (error.code() != ErrorClass::kProcFailed) throw;
    }
  };
  if (rank != 0)
    despite_failure([&] { ReceiveAndWait({meeting, tag, above}, bytes, group[above]); });
  for (int64_t step = std::bit_ceil(rank + 1U); rank + step < group.size(); step *= 2) {
    const ops::ProcessId below = group[static_cast<int>(rank + step)];
    despite_failure([&] { SendAndWait(below, {meeting, tag, rank}, bytes); });
  }
  if (context == ops::Context()) Fail(ErrorClass::kProcFailed, "a process of group has failed");
  return context;
}

// How a local leader reaches the remote one.
struct Bridge {
  ops::ProcessId remote_leader;
  ops::MatchKey outgoing;
  ops::MatchKey incoming;

  // One leader speaks first, so that neither depends on buffering.
  void Exchange(const void* own, uint64_t own_bytes, void* other, uint64_t other_bytes) const {
    const bool first = Self() < remote_leader;
    if (first) SendAndWait(remote_leader, outgoing, ops::Buffer::InRank(own, own_bytes));
    ReceiveAndWait(incoming, ops::Buffer::InRank(other, other_bytes), remote_leader);
    if (!first) SendAndWait(remote_leader, outgoing, ops::Buffer::InRank(own, own_bytes));
  }
};

// The leaders swap their groups and a context, and tell their own members.
RefPtr<Comm> Connect(Comm& local, int leader, const std::optional<Bridge>& bridge) {
  struct Offer {
    ops::Context context;
    uint64_t size = 0;  // 0 from a leader that found itself named as the remote one.
    ErrorClass error = ErrorClass::kSuccess;  // Of the leaders' exchange.
  } offer;
  constexpr uint64_t kEach = sizeof(ops::ProcessId);
  std::vector<ops::ProcessId> remote;
  if (bridge && bridge->remote_leader != Self()) {
    std::vector<ops::ProcessId> members(local.size());
    for (int rank = 0; rank < local.size(); ++rank) members[rank] = local.peer(rank);
    const Offer own{NewContext(), members.size()};
    try {
      bridge->Exchange(&own, sizeof own, &offer, sizeof offer);
      remote.resize(offer.size);
      bridge->Exchange(members.data(), own.size * kEach, remote.data(), offer.size * kEach);
    } catch (const Error& error) {
      offer.error = error.code();
    }
    if (Self() < bridge->remote_leader) offer.context = own.context;
  }
  BcastBytes(&offer, sizeof offer, leader, local);
  if (offer.error != ErrorClass::kSuccess) Fail(offer.error, "the leaders cannot reach each other");
  if (offer.size == 0) Fail(ErrorClass::kRank, "remote_leader is the local leader");
  remote.resize(offer.size);
  BcastBytes(remote.data(), offer.size * kEach, leader, local);
  RefPtr<Group> remote_group = Group::Of(remote, local.session());
  if (CountShared(*remote_group, local.group()) != 0) {
    Fail(ErrorClass::kComm, "the local and remote groups have members in common");
  }
  return ChildOf(local, offer.context, &local.group(), std::move(remote_group));
}

}  // namespace

RefPtr<Comm> CommCreateGroup(Comm& comm, Group& group, int tag) {
  RequireSubgroup(RequireIntra(comm), group);
  if (group.rank() == kUndefined) return {};
  // Apart from the children that are numbered, which start at 1.
  const ContextDigest place = ContextDigest(comm.context()).Add(uint64_t{0}).Add(tag);
  return ChildOf(comm, AgreeOnContext(group, place, &comm), &group);
}

RefPtr<Comm> CommCreateFromGroup(Group& group, std::string_view tag, const Info* info,
                                 Errhandler* handler) {
  if (handler != nullptr) handler->RequireServes(HandleKind::kComm);
  if (group.rank() == kUndefined) return {};
  RefPtr<Comm> comm =
      MakeRef<Comm>(AgreeOnContext(group, ContextDigest().Add(tag), nullptr), &group);
  comm->set_errhandler(handler);
  CommSetInfo(*comm, info);
  return comm;
}

RefPtr<Comm> IntercommCreate(Comm& local, int local_leader, Comm* bridge, int remote_leader,
                             int tag) {
  RequireRank("local_leader", local_leader, RequireIntra(local, "local_comm").size());
  if (bridge == nullptr) return Connect(local, local_leader, std::nullopt);
  RequireRank("remote_leader", remote_leader, bridge->peer_count());
  const ops::Context context = bridge->context().On(ops::Plane::kTagged);
  return Connect(local, local_leader,
                 Bridge{bridge->peer(remote_leader),
                        {context, tag, bridge->rank()},
                        {context, tag, remote_leader}});
}

RefPtr<Comm> IntercommCreateFromGroups(Group& local, int local_leader, Group* remote,
                                       int remote_leader, std::string_view tag, const Info* info,
                                       Errhandler* handler) {
  if (local.size() == 0 || (remote != nullptr && remote->size() == 0)) return {};
  RequireRank("local_leader", local_leader, local.size());
  std::optional<Bridge> bridge;
  if (remote != nullptr) {
    RequireRank("remote_leader", remote_leader, remote->size());
    const auto key_from = [&](ops::ProcessId sender) {
      return ops::MatchKey{ContextDigest().Add(tag).Add(sender).context().On(ops::Plane::kTagged)};
    };
    bridge = {(*remote)[remote_leader], key_from(Self()), key_from((*remote)[remote_leader])};
  }
  const RefPtr<Comm> side = CommCreateFromGroup(local, tag, nullptr, handler);
  if (!side) return {};
  RefPtr<Comm> inter = Connect(*side, local_leader, bridge);
  side->Close();
  CommSetInfo(*inter, info);
  return inter;
}

RefPtr<Comm> IntercommMerge(Comm& inter, bool high) {
  const ops::Context context = RequireInter(inter, "intercomm").NextChild().context();
  const uint8_t own = high ? 1 : 0;
  std::vector<uint8_t> remote(inter.peer_count());
  AllgatherBytes(&own, sizeof own, remote.data(), inter);
  const bool first = own == remote[0] ? inter.is_first_side() : !high;
  return ChildOf(
      inter, context,
      first ? GroupUnion(inter.group(), inter.peers()) : GroupUnion(inter.peers(), inter.group()));
}

}  // namespace mpid::lib
