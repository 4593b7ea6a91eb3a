// Records name operations and windows by their offsets in the segment, and one from the network may
// name anything. So an object that may be named bears a stamp, which no other bytes there match.
#pragma once

#include <sys/random.h>

#include <atomic>
#include <cstdint>
#include <tuple>

#include "shm/ref.h"
#include "shm/segment.h"

namespace mpid::ops {

// For objects of one type, which has a member `stamp`. Relaxed throughout: a sound peer learns an
// object's name after it was stamped, and stops using it before the stamp is erased.
class Signet {
 public:
  Signet() { std::ignore = getrandom(&salt_, sizeof salt_, GRND_NONBLOCK); }

  template <typename T>
  void Stamp(T& object) const {
    object.stamp.store(StampAt(shm::RefTo(&object).offset()), std::memory_order_relaxed);
  }
  template <typename T>
  static void Erase(T& object) {
    object.stamp.store(0, std::memory_order_relaxed);
  }

  // Null unless an object with this signet's stamp is there.
  template <typename T>
  T* Find(uint64_t offset) const {
    if (offset % alignof(T) != 0 || !shm::Segment::Current().Holds(offset, sizeof(T)))
      return nullptr;
    T* object = shm::Ref<T>(offset).get();
    return object->stamp.load(std::memory_order_relaxed) == StampAt(offset) ? object : nullptr;
  }

 private:
  uint64_t StampAt(uint64_t offset) const { return (salt_ ^ offset) | uint64_t{1} << 63; }

  uint64_t salt_ = 0;
};

}  // namespace mpid::ops
