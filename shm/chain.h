#pragma once

#include "shm/ref.h"

namespace mpid::shm {

// An item's place in a Chain.
template <typename T>
struct Neighbours {
  Ref<T> earlier;
  Ref<T> later;
};

// A list of objects in the segment from which any can be taken at once. An object may be in
// several, so each call is given `place`, which finds an item's Neighbours in this one.
template <typename T>
class Chain {
 public:
  Ref<T> first() const { return first_; }

  template <typename Place>
  void Append(T& item, Place place) {
    place(item) = {last_, {}};
    (last_ ? place(*last_).later : first_) = RefTo(&item);
    last_ = RefTo(&item);
  }

  template <typename Place>
  void Remove(T& item, Place place) {
    const auto [earlier, later] = place(item);
    (earlier ? place(*earlier).later : first_) = later;
    (later ? place(*later).earlier : last_) = earlier;
  }

  // Oldest first. `visit` may remove the item that it is given.
  template <typename Place, typename Visit>
  void ForEach(Place place, Visit visit) const {
    for (Ref<T> next = first_; next;) {
      T& item = *next;
      next = place(item).later;
      visit(item);
    }
  }

 private:
  Ref<T> first_;
  Ref<T> last_;
};

}  // namespace mpid::shm
