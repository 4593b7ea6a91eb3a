// What a reducing collective needs to know of its operation and its datatype.
#pragma once

#include <cstdint>

#include "ops/coll/schedule.h"

namespace mpid::ops::coll {

struct Operation {
  bool is_user() const { return user.apply != nullptr; }

  // A predefined operation. An item of the datatype is `item_bytes` when its elements are laid out
  // as an array. `element_layout` is that of one element, if it has holes.
  Reduction reduction;
  uint64_t item_bytes = 0;
  shm::Ref<const Layout> element_layout;

  // The program's function. For one item it may touch from `low` up to `high` bytes after the
  // address that it is given, which is `data_offset` before the address in the item's Buffer.
  UserReduction user;
  int64_t low = 0;
  int64_t high = 0;
  int64_t data_offset = 0;

  bool commutative = true;
};

}  // namespace mpid::ops::coll
