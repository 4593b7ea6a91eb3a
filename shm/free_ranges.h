// Hands out ranges of numbers, such as addresses, and joins those that come back. Its books are in
// this process's own memory, so it never touches what the ranges stand for.
#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace mpid::shm {

class FreeRanges {
 public:
  struct Range {
    uint64_t end() const { return start + length; }

    uint64_t start = 0;
    uint64_t length = 0;
  };

  // From the start of the shortest range that is long enough.
  std::optional<uint64_t> Take(uint64_t length) {
    const auto best = by_length_.lower_bound({length, 0});
    if (best == by_length_.end()) return std::nullopt;
    const Range found{best->second, best->first};
    Remove(found);
    if (found.length > length) Insert({found.start + length, found.length - length});
    return found.start;
  }

  // Returns the free range that it has become part of.
  Range Give(Range range) {
    if (const auto after = by_start_.find(range.end()); after != by_start_.end()) {
      range.length += after->second;
      Remove({after->first, after->second});
    }
    if (const auto next = by_start_.lower_bound(range.start); next != by_start_.begin()) {
      const Range before{std::prev(next)->first, std::prev(next)->second};
      if (before.end() == range.start) {
        Remove(before);
        range = {before.start, before.length + range.length};
      }
    }
    Insert(range);
    return range;
  }

  // Takes out one that Give has just returned.
  void Remove(Range range) {
    by_start_.erase(range.start);
    by_length_.erase({range.length, range.start});
  }

 private:
  void Insert(Range range) {
    by_start_.emplace(range.start, range.length);
    by_length_.emplace(range.length, range.start);
  }

  std::map<uint64_t, uint64_t> by_start_;
  std::set<std::pair<uint64_t, uint64_t>> by_length_;
};

}  // namespace mpid::shm
