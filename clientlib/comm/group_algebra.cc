#include "clientlib/comm/group_algebra.h"

#include <cstdint>
#include <utility>

#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

template <typename Keep>
std::vector<ops::ProcessId> MembersIf(const Group& group, Keep keep) {
  std::vector<ops::ProcessId> members;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (keep(rank)) members.push_back(group[rank]);
  }
  return members;
}

std::vector<ops::ProcessId> MembersBy(const Group& group, const Group& other, bool in_other) {
  return MembersIf(group,
                   [&](int rank) { return (other.RankOf(group[rank]) != kUndefined) == in_other; });
}

// Which ranks are listed. Each must be in the group, and listed once.
std::vector<bool> Listed(const Group& group, std::span<const int> ranks) {
  std::vector<bool> listed(group.size());
  for (const int rank : ranks) {
    RequireRank("one of the ranks", rank, group.size());
    if (listed[rank]) Fail(ErrorClass::kRank, "rank %d is listed twice", rank);
    listed[rank] = true;
  }
  return listed;
}

std::vector<int> Expand(const Group& group, RankRanges ranges) {
  std::vector<bool> listed(group.size());
  std::vector<int> ranks;
  for (const auto& [first, last, stride] : ranges) {
    if (stride == 0 || (stride > 0 ? first > last : first < last)) {
      Fail(ErrorClass::kArg, "a range cannot get from %d to %d with stride %d", first, last,
           stride);
    }
    for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
      if (rank < 0 || rank >= group.size() || listed[rank]) {
        Fail(ErrorClass::kArg, "the ranges give rank %ld, which is repeated or not in 0 to %d",
             rank, group.size() - 1);
      }
      listed[rank] = true;
      ranks.push_back(static_cast<int>(rank));
    }
  }
  return ranks;
}

}  // namespace

Comparison GroupCompare(const Group& a, const Group& b) {
  if (&a == &b) return Comparison::kIdent;
  if (a.size() != b.size()) return Comparison::kUnequal;
  for (int rank = 0; rank < a.size(); ++rank) {
    if (a[rank] != b[rank]) {
      return CountShared(a, b) == a.size() ? Comparison::kSimilar : Comparison::kUnequal;
    }
  }
  return Comparison::kIdent;
}

std::vector<int> GroupTranslateRanks(const Group& from, const std::vector<int>& ranks,
                                     const Group& to) {
  std::vector<int> translated = ranks;
  for (int& rank : translated) {
    if (rank == kProcNull) continue;
    RequireRank("one of ranks1", rank, from.size());
    rank = to.RankOf(from[rank]);
  }
  return translated;
}

RefPtr<Group> GroupUnion(const Group& a, const Group& b) {
  std::vector<ops::ProcessId> members = MembersIf(a, [](int) { return true; });
  for (const ops::ProcessId member : MembersBy(b, a, false)) members.push_back(member);
  return Group::Of(members, (a.size() != 0 ? a : b).session());
}

RefPtr<Group> GroupIntersection(const Group& a, const Group& b) {
  return Group::Of(MembersBy(a, b, true), a.session());
}

RefPtr<Group> GroupDifference(const Group& a, const Group& b) {
  return Group::Of(MembersBy(a, b, false), a.session());
}

RefPtr<Group> GroupIncl(const Group& group, std::span<const int> ranks) {
  Listed(group, ranks);
  std::vector<ops::ProcessId> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(group[rank]);
  return Group::Of(members, group.session());
}

RefPtr<Group> GroupExcl(const Group& group, std::span<const int> ranks) {
  const std::vector<bool> listed = Listed(group, ranks);
  return Group::Of(MembersIf(group, [&](int rank) { return !listed[rank]; }), group.session());
}

RefPtr<Group> GroupRangeIncl(const Group& group, RankRanges ranges) {
  return GroupIncl(group, Expand(group, ranges));
}

RefPtr<Group> GroupRangeExcl(const Group& group, RankRanges ranges) {
  return GroupExcl(group, Expand(group, ranges));
}

RefPtr<Group> GroupPrefix(Group& group, int size) {
  if (size == group.size()) return &group;
  return Group::Of(MembersIf(group, [&](int rank) { return rank < size; }), group.session());
}

int CountShared(const Group& a, const Group& b) {
  int count = 0;
  for (int rank = 0; rank < a.size(); ++rank) count += b.RankOf(a[rank]) != kUndefined ? 1 : 0;
  return count;
}

void RequireRank(const char* name, int rank, int size) {
  if (rank < 0 || rank >= size) {
    Fail(ErrorClass::kRank, "%s is %d, but the ranks are 0 to %d", name, rank, size - 1);
  }
}

}  // namespace mpid::lib
