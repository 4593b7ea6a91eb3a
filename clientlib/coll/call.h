// One call of a collective, from its arguments to a schedule that has run or a request for it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "clientlib/coll/form.h"
#include "clientlib/coll/kept_plans.h"
#include "clientlib/coll/state.h"
#include "clientlib/comm/comm.h"
#include "clientlib/core/views.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/op/op.h"
#include "clientlib/request/request.h"
#include "clientlib/runtime/runtime.h"
#include "ops/coll/builder.h"
#include "ops/coll/collectives.h"
#include "ops/nearest.h"

namespace mpid::lib {

// Everything that a schedule refers to, apart from the program's buffers.
struct Holdings {
  explicit Holdings(shm::Pool& pool) : plan(pool) {}

  ops::coll::Plan plan;
  std::vector<RefPtr<Datatype>> more_types;
  std::array<RefPtr<Datatype>, 2> types;
  std::unique_ptr<UserReducer> reducer;
};

// A call that throws before Finish takes no place in the communicator's sequence, so a rank whose
// arguments were refused can call again.
class CollectiveCall {
 public:
  // `root` is as the program gave it.
  CollectiveCall(Form form, ops::coll::Kind kind, Comm& comm, int root = kProcNull)
      : form_(form),
        comm_(comm),
        state_(comm.state<CollectiveState>()),
        root_(root == kRoot                  ? comm.rank()
              : root >= 0 && comm.is_inter() ? state_.comm_layout.Remote(root)
                                             : root),
        holdings_(RankPool()),
        builder_(holdings_.plan, state_.comm_layout, comm.context(),
                 ops::coll::CollectiveTag(kind, root_ < 0 ? 0 : state_.comm_layout.Number(root_),
                                          state_.Sequence(form), form)) {}
  // Its plan may be kept for RunKept.
  CollectiveCall(Form form, const Arguments& arguments, Comm& comm)
      : CollectiveCall(form, arguments.kind, comm, arguments.root) {
    arguments_ = &arguments;
  }
  CollectiveCall(const CollectiveCall&) = delete;
  CollectiveCall& operator=(const CollectiveCall&) = delete;

  ops::coll::Builder& builder() { return builder_; }
  // As the algorithms take it.
  int root() const { return root_; }

  // These check a buffer, and keep its datatypes alive. For a null datatype they give nothing.
  ops::Buffer One(const void* address, int64_t count, Datatype* type) {
    if (type == nullptr) return {};
    Hold(*type);
    return ops::Nearest(type->BufferAt(address, count));
  }
  // With a `count` of 0, items at any distance from the address may be used, unchecked.
  ops::coll::Items Array(const void* address, int64_t count, Datatype& type) {
    Hold(type);
    type.BufferAt(address, count);  // Checks it.
    const uint64_t start = reinterpret_cast<uintptr_t>(address) + DataOffset(type);
    const ops::Buffer first{start, static_cast<uint64_t>(type.size()), type.layout()};
    return {count == 0 ? first : ops::Nearest(first), type.extent()};
  }
  ops::coll::Blocks Regular(const void* address, int64_t count, int blocks, Datatype* type);
  ops::coll::Blocks Varying(const void* address, IntArray counts, IntArray displacements,
                            Datatype* type);
  // Displacements are in bytes. `types_name` is the argument's name.
  ops::coll::Blocks Mixed(const void* address, IntArray counts, IntArray displacements,
                          std::span<Datatype* const> types, const char* types_name);

  // Throws if `op` does not suit `type`.
  ops::coll::Operation OperationFor(Op& op, Datatype& type) {
    if (!op.predefined()) return UserOperation(op, type);
    return {.reduction = op.ReductionFor(type),
            .item_bytes = static_cast<uint64_t>(type.extent()),
            .element_layout = type.layout()};
  }

  // Null for the blocking form.
  RefPtr<Request> Finish();

 private:
  // From a buffer's address to the one that the engine is given.
  static int64_t DataOffset(const Datatype& type) { return type.dense() ? type.true_lower() : 0; }

  // A schedule refers only to a type's layout.
  void Hold(Datatype& type) {
    if (!type.dense()) HoldLayout(type);
  }
  void HoldLayout(Datatype& type);
  ops::coll::Operation UserOperation(Op& op, Datatype& type);

  Form form_;
  Comm& comm_;
  CollectiveState& state_;
  int root_;
  Holdings holdings_;
  ops::coll::Builder builder_;
  const Arguments* arguments_ = nullptr;
};

// As CollectiveCall::Finish, with a kept plan.
RefPtr<Request> RunKept(Form form, KeptPlans::Loan& plan, Comm& comm);

// The argument checks that several collectives share.

// `blocks` times `count`.
int64_t TotalCount(int64_t count, int blocks);
// `name` is the argument that is MPI_IN_PLACE.
[[noreturn, gnu::cold]] void FailInPlace(const char* name, const Comm& comm);
[[noreturn, gnu::cold]] void FailAliased();

// Whether `buffer` is MPI_IN_PLACE. Throws if that is not allowed here.
inline bool WorksInPlace(const void* buffer, const char* name, const Comm& comm,
                         bool allowed = true) {
  if (!IsInPlace(buffer)) return false;
  if (!allowed || comm.is_inter()) FailInPlace(name, comm);
  return true;
}

// Finds the usual mistake, not every overlap.
inline void CheckApart(const ops::Buffer& sent, const ops::Buffer& received) {
  if (ops::coll::SameMemory(sent, received) && sent.bytes != 0 && received.bytes != 0)
    FailAliased();
}

}  // namespace mpid::lib
