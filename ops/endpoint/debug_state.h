// What a rank shows of itself to its worker, for mpictl and for hang reports: what its
// communicators and requests are called, and what its sleeping threads wait for.
//
// The rank alone writes here, and never for a message that it does not sleep on. The worker reads
// without a lock, and keeps what it has read only if the list's version has stayed the same.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "ops/names.h"
#include "shm/ref.h"

namespace mpid::ops {

struct Operation;

// The number that people know a communicator by: 0 for a world, 1 for a process by itself.
constexpr int32_t CommId(Context context) {
  const uint64_t counter = context.serial >> Context::kPlaneBits;
  if (counter < 2) return static_cast<int32_t>(counter);
  const uint64_t creator = uint64_t{context.creator.world} << 32 | context.creator.rank;
  return static_cast<int32_t>(2 + (counter + creator * 0x9e3779b97f4a7c15) % (INT32_MAX - 2));
}

template <size_t Size>
class ShownName {
 public:
  void Set(std::string_view name) { letters_[name.copy(letters_.data(), Size - 1)] = '\0'; }
  std::string_view view() const {
    const std::string_view all(letters_.data(), Size);
    return all.substr(0, all.find('\0'));
  }

 private:
  std::array<char, Size> letters_{};
};

// The processes of a group, by rank.
struct Members {
  ProcessId operator[](int rank) const {
    if (listed) return listed.get()[rank];
    return {first.world, first.rank + static_cast<uint32_t>(rank * stride)};
  }

  int32_t size = 0;
  int32_t stride = 1;
  ProcessId first;
  shm::Ref<ProcessId> listed;  // Null if they are evenly spaced.
};

// Of a communicator or, if it has no `group`, of a request that the program has named.
struct Label {
  shm::Ref<Label> next;
  shm::Ref<Label> previous;
  Context context;
  Members group;
  Members remote;  // Of an intercommunicator.
  shm::Ref<const Operation> operation;
  ShownName<128> name;
};

// One thread's wait, for as long as it sleeps.
struct WaitRecord {
  static constexpr uint32_t kMostItems = 16;

  struct Item {
    shm::Ref<const Operation> operation;  // Null for a request that is not one operation.
    shm::Ref<const Label> request;
    int32_t type_id = 0;
    ShownName<44> type_name;
  };
  // A collective that sends no messages (ops/engine/shared_group.h).
  struct SharedCollective {
    Context context;
    int64_t tag = 0;  // As its messages would have.
    uint64_t bytes = 0;
  };

  // Null once it is full.
  Item* Add(const Operation* operation) {
    if (count++ >= kMostItems) return nullptr;
    Item& item = items[count - 1] = {};
    if (operation != nullptr) item.operation = shm::RefTo(operation);
    return &item;
  }
  bool overflowed() const { return count > kMostItems; }

  shm::Ref<WaitRecord> next;
  shm::Ref<WaitRecord> previous;
  uint64_t since = 0;       // On the monotonic clock.
  uint16_t call = 0;        // As Endpoint::call.
  bool stalled = false;     // It has slept for so long that the worker has been told.
  bool concurrent = false;  // Other threads may call MPI meanwhile.
  bool for_any = false;     // The first item to complete ends it.
  bool in_shared_collective = false;
  // With no items and no shared-memory collective, it may be for any of the rank's operations.
  uint32_t count = 0;
  SharedCollective collective;
  // Left as they are until they are added, which spares a sleeper a kilobyte of stores.
  union {
    std::array<Item, kMostItems> items;
  };

  WaitRecord() {}  // NOLINT(modernize-use-equals-default,cppcoreguidelines-pro-type-member-init)
};

template <typename T>
class ShownList {
 public:
  // For the rank, one thread at a time.
  template <typename Function>
  void Change(Function function) {
    const uint64_t version = version_.load(std::memory_order_relaxed);
    version_.store(version + 1, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_release);  // Pairs with the fence in IsStill.
    function();
    version_.store(version + 2, std::memory_order_release);  // Pairs with the load in version.
  }
  void Insert(T& item) {
    Change([&] {
      item.next = first_;
      if (first_) first_->previous = shm::RefTo(&item);
      first_ = shm::RefTo(&item);
    });
  }
  void Remove(const T& item) {
    Change([&] {
      (item.previous ? item.previous->next : first_) = item.next;
      if (item.next) item.next->previous = item.previous;
    });
  }

  // For the worker: take the version, read from first() on, and ask whether it IsStill that.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  shm::Ref<T> first() const { return first_; }
  bool IsStill(uint64_t version) const {
    std::atomic_thread_fence(std::memory_order_acquire);
    return version % 2 == 0 && version_.load(std::memory_order_relaxed) == version;
  }

 private:
  std::atomic<uint64_t> version_{0};  // Odd during a change.
  shm::Ref<T> first_;
};

struct DebugState {
  ShownList<Label> labels;
  ShownList<WaitRecord> waits;
};

}  // namespace mpid::ops
