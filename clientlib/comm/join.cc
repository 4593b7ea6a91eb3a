#include "clientlib/comm/join.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/accessors.h"
#include "clientlib/comm/bridge.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/group_algebra.h"
#include "clientlib/core/error.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

// Word that all have come goes up a binomial tree. Then rank 0 makes a context, which goes down.
// Calls that meet at the same `place` have the same tree, so their messages stay in order. Those
// below a failed process get an empty context. The messages belong to `parent`, if there is one, so
// that revoking it ends the wait.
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
  std::vector<int> below;
  for (int64_t step = std::bit_ceil(rank + 1U); rank + step < group.size(); step *= 2) {
    below.push_back(static_cast<int>(rank + step));
  }
  for (const int child : below) {
    despite_failure([&] { ReceiveAndWait({meeting, tag, child}, {}, group[child]); });
  }
  if (rank != 0) {
    despite_failure([&] { SendAndWait(group[above], {meeting, tag, rank}, {}); });
    despite_failure([&] { ReceiveAndWait({meeting, tag, above}, bytes, group[above]); });
  }
  for (const int child : below) {
    despite_failure([&] { SendAndWait(group[child], {meeting, tag, rank}, bytes); });
  }
  if (context == ops::Context()) Fail(ErrorClass::kProcFailed, "a process of group has failed");
  return context;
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
  AwaitMakers(inter);
  const uint8_t own = high ? 1 : 0;
  std::vector<uint8_t> remote(inter.peer_count());
  AllgatherBytes(&own, sizeof own, remote.data(), inter);
  const bool first = own == remote[0] ? inter.is_first_side() : !high;
  return ChildOf(
      inter, context,
      first ? GroupUnion(inter.group(), inter.peers()) : GroupUnion(inter.peers(), inter.group()));
}

}  // namespace mpid::lib
