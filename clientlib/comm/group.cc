#include "clientlib/comm/group.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

Group* Group::Named(Name name) {
  static auto* const empty = new Group(name);
  return empty;
}

RefPtr<Group> Group::Of(const std::vector<ops::ProcessId>& members, ErrorSource* session) {
  if (members.empty()) return Named(Name::kEmpty);
  const uint32_t stride = members.size() > 1 ? members[1].rank - members[0].rank : 1;
  for (size_t rank = 1; rank < members.size(); ++rank) {
    if (members[rank] != ops::ProcessId{members[0].world, members[rank - 1].rank + stride}) {
      return new Group(members, session);
    }
  }
  return Spaced(members[0], static_cast<int>(stride), static_cast<int>(members.size()), session);
}

RefPtr<Group> Group::Spaced(ops::ProcessId first, int stride, int size, ErrorSource* session) {
  return size == 0 ? Named(Name::kEmpty) : new Group(first, stride, size, session);
}

RefPtr<Group> Group::World(ErrorSource* session) {
  return Spaced({Self().world, 0}, 1, Job().size(), session);
}

RefPtr<Group> Group::OnlySelf(ErrorSource* session) { return Spaced(Self(), 1, 1, session); }

Group::Group(const std::vector<ops::ProcessId>& members, ErrorSource* session)
    : members_{.size = static_cast<int>(members.size()),
               .listed = shm::RefTo(RankPool().NewArray<ops::ProcessId>(members.size()))},
      session_(session) {
  std::copy(members.begin(), members.end(), members_.listed.get());
  for (const ops::ProcessId member : members) holds_.Add(member.world);
  const auto self = std::find(members.begin(), members.end(), Self());
  if (self != members.end()) rank_ = static_cast<int>(self - members.begin());
}

Group::Group(ops::ProcessId first, int stride, int size, ErrorSource* session)
    : members_{size, stride, first}, session_(session) {
  holds_.Add(first.world);
  rank_ = RankOf(Self());
}

Group::~Group() {
  if (members_.listed) RankPool().DeleteArray(members_.listed.get(), members_.size);
}

int Group::RankOf(ops::ProcessId process) const {
  if (!members_.listed) {
    const auto& [size, stride, first, listed] = members_;
    const auto distance = static_cast<int>(process.rank - first.rank);
    const int rank = distance / stride;
    const bool member =
        process.world == first.world && distance % stride == 0 && rank >= 0 && rank < size;
    return member ? rank : kUndefined;
  }
  if (sorted_ranks_.empty()) {
    sorted_ranks_.resize(members_.size);
    std::iota(sorted_ranks_.begin(), sorted_ranks_.end(), 0);
    std::sort(sorted_ranks_.begin(), sorted_ranks_.end(),
              [&](int a, int b) { return members_[a] < members_[b]; });
  }
  const auto found = std::partition_point(sorted_ranks_.begin(), sorted_ranks_.end(),
                                          [&](int rank) { return members_[rank] < process; });
  return found != sorted_ranks_.end() && members_[*found] == process ? *found : kUndefined;
}

}  // namespace mpid::lib
