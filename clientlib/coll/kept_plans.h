// Programs make the same blocking collective call over and over, and a short schedule takes as long
// to check and build as to run. So a rank keeps some of its latest plans, by their arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "clientlib/core/object.h"
#include "ops/coll/plan.h"
#include "ops/names.h"

namespace mpid::lib {

// Together with the communicator, they decide the plan.
struct Arguments {
  struct Side {
    bool operator==(const Side&) const = default;

    const void* address = nullptr;
    int64_t count = 0;
    const Object* object = nullptr;  // A datatype or an operation.
  };
  bool operator==(const Arguments&) const = default;

  ops::coll::Kind kind{};
  int root = 0;
  Side sent;
  Side received;
};

class KeptPlans {
  struct Entry;

 public:
  // Takes the plan if it is small, and names only predefined objects, which never change.
  static void Offer(ops::Context context, const Arguments& arguments, ops::coll::Plan& plan);

  // A kept plan, if there is one, which other threads leave alone meanwhile.
  class Loan {
   public:
    Loan(ops::Context context, const Arguments& arguments) : entry_(PlaceOf(context, arguments)) {
      if (entry_ != nullptr && entry_->context == context && entry_->arguments == arguments) {
        entry_->lent = true;
      } else {
        entry_ = nullptr;
      }
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      if (entry_ != nullptr) entry_->lent = false;
    }

    explicit operator bool() const { return entry_ != nullptr; }
    ops::coll::Plan& operator*() const { return entry_->plan; }
    ops::coll::Plan* operator->() const { return &entry_->plan; }

   private:
    Entry* entry_;
  };

 private:
  static constexpr int kPlaceBits = 6;

  struct Entry {
    ops::Context context;  // None is used twice.
    Arguments arguments;
    ops::coll::Plan plan;
    bool lent = false;
  };

  // Calls that differ only in their roots are neighbours, so they never displace each other.
  static Entry*& PlaceOf(ops::Context context, const Arguments& arguments) {
    const uint64_t sum = context.serial + static_cast<uint64_t>(arguments.kind) +
                         reinterpret_cast<uintptr_t>(arguments.sent.address) +
                         2 * reinterpret_cast<uintptr_t>(arguments.received.address);
    const uint64_t place = sum * 0x9e3779b97f4a7c15 >> (64 - kPlaceBits);
    return places_[(place + static_cast<uint64_t>(arguments.root)) % places_.size()];
  }

  static inline std::array<Entry*, size_t{1} << kPlaceBits> places_{};
};

}  // namespace mpid::lib
