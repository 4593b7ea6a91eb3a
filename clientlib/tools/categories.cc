#include "clientlib/tools/categories.h"

#include <algorithm>

#include "clientlib/tools/control.h"
#include "clientlib/tools/events.h"
#include "clientlib/tools/performance.h"

namespace mpid::lib::tools {
namespace {

std::vector<CategoryInfo> MakeCategories() {
  // In the order of Category.
  std::vector<CategoryInfo> categories = {
      {{"mpid", "all that mpid offers to tools"}},
      {{"engine", "who moves the data, and with what means"}},
      {{"launch", "where and how the job's processes start"}},
      {{"faults", "what happens when the job hangs or loses a node"}},
      {{"tracing", "traces and profiles"}},
      {{"messages", "this process's messages and their queues"}},
  };
  const auto sort_in = [&categories](const auto& items, std::vector<int> CategoryInfo::*members) {
    for (int index = 0; index < std::ssize(items); ++index) {
      (categories[static_cast<size_t>(items[index].category)].*members).push_back(index);
    }
  };
  sort_in(Cvars(), &CategoryInfo::cvars);
  sort_in(Pvars(), &CategoryInfo::pvars);
  sort_in(Events(), &CategoryInfo::events);
  for (int index = 1; index < std::ssize(categories); ++index) {
    categories[0].categories.push_back(index);
  }
  return categories;
}

}  // namespace

const std::vector<CategoryInfo>& Categories() {
  static const auto& categories = *new std::vector<CategoryInfo>(MakeCategories());
  return categories;
}

void StoreIndices(const std::vector<int>& indices, std::span<int> room) {
  std::copy_n(indices.begin(), std::min(indices.size(), room.size()), room.begin());
}

}  // namespace mpid::lib::tools
