// Categories of variables and events (MPI 5.0, 16.3.9). They never change.
#pragma once

#include <span>
#include <vector>

#include "clientlib/tools/common.h"

namespace mpid::lib::tools {

// With the indices of its members.
struct CategoryInfo : Item {
  std::vector<int> cvars;
  std::vector<int> pvars;
  std::vector<int> events;
  std::vector<int> categories;
};

const std::vector<CategoryInfo>& Categories();

// As many as there is room for.
void StoreIndices(const std::vector<int>& indices, std::span<int> room);

}  // namespace mpid::lib::tools
