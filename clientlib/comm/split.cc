#include "clientlib/comm/split.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/derive.h"
#include "clientlib/core/error.h"
#include "clientlib/env/hardware.h"
#include "clientlib/env/session.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

constexpr int64_t kNoColor = -1;
constexpr std::string_view kResourceKey = "mpi_hw_resource_type";

struct Choice {
  int64_t color;
  int64_t key;
};

// The peers that chose the same colour, by key and then by rank.
RefPtr<Group> GatherAlike(Comm& comm, const Choice& own) {
  std::vector<Choice> choices(comm.peer_count());
  AllgatherBytes(&own, sizeof own, choices.data(), comm);
  std::vector<std::pair<int64_t, int>> order;
  for (int rank = 0; rank < comm.peer_count() && own.color != kNoColor; ++rank) {
    if (choices[rank].color == own.color) order.emplace_back(choices[rank].key, rank);
  }
  std::sort(order.begin(), order.end());
  std::vector<ops::ProcessId> members;
  members.reserve(order.size());
  for (const auto& [key, rank] : order) members.push_back(comm.peer(rank));
  return Group::Of(members, comm.session());
}

RefPtr<Comm> Split(Comm& comm, int64_t color, int key) {
  const ops::Context context = comm.NextChild().Add(color).context();
  RefPtr<Group> peers = GatherAlike(comm, {color, key});
  if (!comm.is_inter()) return ChildOf(comm, context, std::move(peers));
  RefPtr<Group> local = GatherAlike(comm.local(), {color, key});
  if (peers->size() == 0) return {};
  return ChildOf(comm, context, std::move(local), std::move(peers));
}

int64_t ColorOf(std::optional<Resource> resource) {
  const std::optional<int> instance = resource ? InstanceOf(*resource) : std::nullopt;
  if (!instance) return kNoColor;
  // A node's number means nothing to other jobs, but the name of its file server does.
  const ops::ProcessId node = Driver().site().node().FileServerFor(Self());
  return static_cast<int64_t>(ContextDigest().Add(node).Add(*instance).context().serial >> 1);
}

int64_t GuidedColor(SplitType type, const Info* info) {
  if (const auto name = Hint(info, kResourceKey)) return ColorOf(ResourceNamed(*name));
  if (type != SplitType::kResourceGuided) return kNoColor;
  const std::string_view set = Hint(info, "mpi_pset_name").value_or("");
  if (EqualIgnoringCase(set, kWorldPset)) return Self().world;
  return EqualIgnoringCase(set, kSelfPset) ? int64_t{Self().world} << 31 | Self().rank : kNoColor;
}

// By the largest kind of resource of which the members do not all use the same one.
RefPtr<Comm> SplitUnguided(Comm& comm, Info* info) {
  for (const Resource resource : kResources) {
    const int64_t color = ColorOf(resource);
    std::array<int64_t, 2> extremes = {color, -color};
    AllreduceInts(extremes, ops::ReduceOp::kMax, comm);
    if (extremes[0] == -extremes[1]) continue;
    if (info != nullptr && color != kNoColor) info->Set(kResourceKey, NameOf(resource));
    return Split(comm, color, 0);
  }
  return {};
}

}  // namespace

RefPtr<Comm> CommCreate(Comm& comm, Group& group) {
  RequireSubgroup(comm, group);
  if (!comm.is_inter()) return Subcomm(comm, &group);
  return Split(comm, group.rank() == kUndefined ? kNoColor : 0, group.rank());
}

RefPtr<Comm> CommSplit(Comm& comm, int color, int key) {
  if (color < 0 && color != kUndefined) {
    Fail(ErrorClass::kArg, "color is %d; it must be MPI_UNDEFINED or not negative", color);
  }
  return Split(comm, color == kUndefined ? kNoColor : color, key);
}

RefPtr<Comm> CommSplitType(Comm& comm, SplitType type, int key, Info* info) {
  if (type == SplitType::kUndefined) return Split(comm, kNoColor, key);
  if (type == SplitType::kShared) return Split(comm, ColorOf(Resource::kMachine), key);
  if (type != SplitType::kHwUnguided) return Split(comm, GuidedColor(type, info), key);
  if (comm.is_inter()) Fail(ErrorClass::kComm, "an unguided split needs an intracommunicator");
  // First without those that passed MPI_UNDEFINED, which take part in one split only.
  const RefPtr<Comm> willing = Split(comm, 0, key);
  RefPtr<Comm> part = SplitUnguided(*willing, info);
  willing->Close();
  return part;
}

}  // namespace mpid::lib
