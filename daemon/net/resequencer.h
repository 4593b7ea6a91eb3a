// Puts numbered items that may overtake each other back in order.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace mpid::daemon {

template <typename Item>
class Resequencer {
 public:
  // An item that is due needs no copy: its owner delivers it, and then calls Advance.
  bool IsDue(uint64_t number) const { return number == next_; }
  bool HasHad(uint64_t number) const { return number < next_ || early_.contains(number); }
  void Keep(uint64_t number, Item item) { early_.emplace(number, std::move(item)); }

  // Delivers those that were waiting for the one that was due.
  template <typename Deliver>
  void Advance(Deliver deliver) {
    while (auto entry = early_.extract(++next_)) deliver(entry.mapped());
  }

  // Gives up on the missing ones.
  std::map<uint64_t, Item> TakeAll() { return std::exchange(early_, {}); }

 private:
  uint64_t next_ = 0;
  std::map<uint64_t, Item> early_;
};

}  // namespace mpid::daemon
