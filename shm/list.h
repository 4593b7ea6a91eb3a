#pragma once

#include "shm/ref.h"

namespace mpid::shm {

// A first-in, first-out list of objects in the segment, linked through their member `next`.
template <typename T>
class List {
 public:
  bool empty() const { return !head_; }
  T& front() const { return *head_; }

  void Append(T& item) {
    item.next = {};
    (head_ ? tail_->next : head_) = RefTo(&item);
    tail_ = RefTo(&item);
  }

  void Prepend(T& item) {
    if (!head_) tail_ = RefTo(&item);
    item.next = head_;
    head_ = RefTo(&item);
  }

  T& PopFront() {
    T& item = *head_;
    head_ = item.next;
    return item;
  }

  Ref<T> head() const { return head_; }
  // Takes out all items before `first`, or all if that is null.
  void DropBefore(Ref<T> first) { head_ = first; }

  // The first item that `wanted` accepts, or null.
  template <typename Predicate>
  T* Find(Predicate wanted) const {
    for (Ref<T> item = head_; item; item = item->next) {
      if (wanted(*item)) return item.get();
    }
    return nullptr;
  }

  // As Find, and takes the item out.
  template <typename Predicate>
  T* Take(Predicate wanted) {
    Ref<T> before;
    for (Ref<T> item = head_; item; before = item, item = item->next) {
      if (!wanted(*item)) continue;
      (before ? before->next : head_) = item->next;
      if (tail_ == item) tail_ = before;
      return item.get();
    }
    return nullptr;
  }

  bool Remove(const T& item) {
    return Take([&item](const T& other) { return &other == &item; }) != nullptr;
  }

 private:
  Ref<T> head_;
  Ref<T> tail_;  // Meaningless while the list is empty.
};

}  // namespace mpid::shm
