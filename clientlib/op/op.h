// The object behind an MPI_Op, and its use on a datatype.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "clientlib/core/callback.h"
#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"
#include "clientlib/datatype/datatype.h"
#include "ops/coll/schedule.h"
#include "ops/reduce/reduction.h"

namespace mpid::lib {

class Op final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kOp;
  using Name = NamedOp;

  static Op* Named(Name name) {
    Op* op = NamedIfMade(name);
    return op != nullptr ? op : MakeNamed(name);
  }
  static Op* NamedIfMade(Name name) { return named_[static_cast<size_t>(name)]; }

  static bool Suits(Name name, const Datatype& type) {
    return type.Takes(static_cast<ops::ReduceOp>(name));
  }

  Op(UserFunction function, bool commutative) : commutative_(commutative), function_(function) {}

  bool commutative() const { return commutative_; }

  // For a predefined operation. Throws MPI_ERR_OP if no reduction may use it on `type`. The type's
  // elements are those of the result, and lie an ElementExtent apart from its address.
  ops::Reduction ReductionFor(const Datatype& type) const {
    const auto op = predefined_name<ops::ReduceOp>();
    if (!type.Takes(op)) [[unlikely]] {
      FailOnType(type);
    }
    return {op, type.element()};
  }

  // For the program's own operation: inout = in (op) inout, in as many calls as its count needs.
  void Call(const void* in, void* inout, int64_t count, Datatype& type) const;

 private:
  explicit Op(Name name) : Object(name), commutative_(name < Name::kReplace) {}

  static Op* MakeNamed(Name name);
  [[noreturn, gnu::cold]] void FailOnType(const Datatype& type) const;

  static inline std::array<Op*, kNamedOpCount> named_{};

  bool commutative_;
  UserFunction function_;
};

// The program's own operation on one datatype, for schedules. It keeps both alive, and must stay
// where it is while a schedule refers to it.
class UserReducer {
 public:
  UserReducer(Op& op, Datatype& type) : op_(&op), type_(&type) {}
  UserReducer(const UserReducer&) = delete;
  UserReducer& operator=(const UserReducer&) = delete;

  // Its buffers are as Datatype::BufferAt makes them, in either space: without a layout they start
  // at the data, and with one at the origin. It keeps the library's lock.
  ops::UserReduction reduction() const { return {Apply, this}; }

 private:
  static void Apply(const void* state, const ops::Buffer& source, const ops::Buffer& target,
                    uint64_t count);

  RefPtr<Op> op_;
  RefPtr<Datatype> type_;
};

void OpFree(const Op& op);
void ReduceLocal(const void* in, void* inout, int64_t count, Datatype& type, Op& op);

}  // namespace mpid::lib
