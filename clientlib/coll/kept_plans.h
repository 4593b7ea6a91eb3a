// Programs make the same collective call over and over, and a short schedule takes as long
// to check and build as to run. So a rank keeps some of its latest plans, by their arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "clientlib/coll/form.h"
#include "clientlib/comm/comm.h"
#include "clientlib/core/object.h"
#include "ops/coll/plan.h"
#include "ops/names.h"
#include "tuning/tuning.h"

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
  // A kept plan or none. Other calls leave it alone meanwhile.
  class Loan {
   public:
    Loan() = default;
    Loan(Loan&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
    Loan& operator=(Loan&&) = delete;
    ~Loan() {
      if (entry_ != nullptr) entry_->lent = false;
    }

    explicit operator bool() const { return entry_ != nullptr; }
    ops::coll::Plan& operator*() const { return entry_->plan; }
    ops::coll::Plan* operator->() const { return &entry_->plan; }

   private:
    friend class KeptPlans;
    explicit Loan(Entry& entry) : entry_(&entry) { entry.lent = true; }

    Entry* entry_ = nullptr;
  };

  static Loan Borrow(Form form, const Arguments& arguments, const Comm& comm) {
    Entry* entry = PlaceOf(comm.context(), arguments);
    const bool fits = form != Form::kPersistent && entry != nullptr && !entry->lent &&
                      entry->context == comm.context() && entry->arguments == arguments;
    return fits ? Loan(*entry) : Loan();
  }
  // Takes the plan, and lends it back, if it is small and names only predefined objects, which
  // never change.
  static Loan Offer(ops::Context context, const Arguments& arguments, ops::coll::Plan& plan);

 private:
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
    const uint64_t place = sum * 0x9e3779b97f4a7c15 >> (64 - tuning::kKeptPlanBits);
    return places_[(place + static_cast<uint64_t>(arguments.root)) % places_.size()];
  }

  static inline std::array<Entry*, size_t{1} << tuning::kKeptPlanBits> places_{};
};

}  // namespace mpid::lib
