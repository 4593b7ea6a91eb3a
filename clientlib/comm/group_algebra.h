// Comparing groups, and making them from others.
#pragma once

#include <span>
#include <vector>

#include "clientlib/comm/group.h"

namespace mpid::lib {

// First, last and stride.
using RankRanges = std::span<int[3]>;

Comparison GroupCompare(const Group& a, const Group& b);
std::vector<int> GroupTranslateRanks(const Group& from, const std::vector<int>& ranks,
                                     const Group& to);

RefPtr<Group> GroupUnion(const Group& a, const Group& b);
RefPtr<Group> GroupIntersection(const Group& a, const Group& b);
RefPtr<Group> GroupDifference(const Group& a, const Group& b);
RefPtr<Group> GroupIncl(const Group& group, std::span<const int> ranks);
RefPtr<Group> GroupExcl(const Group& group, std::span<const int> ranks);
RefPtr<Group> GroupRangeIncl(const Group& group, RankRanges ranges);
RefPtr<Group> GroupRangeExcl(const Group& group, RankRanges ranges);

// Of `size` members, which must not be more than it has.
RefPtr<Group> GroupPrefix(Group& group, int size);
// How many members of `a` are in `b`.
int CountShared(const Group& a, const Group& b);

// Throws MPI_ERR_RANK unless `rank` is one of `size`.
void RequireRank(const char* name, int rank, int size);

}  // namespace mpid::lib
