#include "clientlib/op/op.h"

#include <algorithm>

#include "clientlib/core/error.h"
#include "ops/reduce/reduce.h"

namespace mpid::lib {
namespace {

constexpr std::array<const char*, kNamedOpCount> kOpNames = {
    "MPI_MAX",  "MPI_MIN", "MPI_SUM",  "MPI_PROD",   "MPI_LAND",   "MPI_LOR",     "MPI_LXOR",
    "MPI_BAND", "MPI_BOR", "MPI_BXOR", "MPI_MAXLOC", "MPI_MINLOC", "MPI_REPLACE", "MPI_NO_OP"};

// The sum wraps, because the address may be MPI_BOTTOM.
void* Advanced(const void* address, int64_t bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

}  // namespace

Op* Op::MakeNamed(Name name) { return named_[static_cast<size_t>(name)] = new Op(name); }

void Op::FailOnType(const Datatype& type) const {
  const Name name = predefined_name<Name>();
  const char* text = kOpNames[static_cast<size_t>(name)];
  if (name >= Name::kReplace) Fail(ErrorClass::kOp, "op is %s, which only accumulates take", text);
  if (type.predefined()) {
    Fail(ErrorClass::kOp, "op is %s, which is not defined for %s", text,
         Datatype::StandardName(type.predefined_name<NamedType>()));
  }
  Fail(ErrorClass::kOp,
       "op is %s, which is not defined for this derived datatype; use a predefined datatype, or "
       "MPI_Op_create",
       text);
}

void Op::Call(const void* in, void* inout, int64_t count, Datatype& type) const {
  const UserFunction function = function_;  // The function may free this operation.
  for (int64_t done = 0; done < count;) {
    const int64_t slice = std::min(count - done, function.largest_count);
    const int64_t skipped = done * type.extent();
    function(Advanced(in, skipped), Advanced(inout, skipped), slice, type);
    done += slice;
  }
}

void UserReducer::Apply(const void* state, const ops::Buffer& source, const ops::Buffer& target,
                        uint64_t count) {
  const auto& self = *static_cast<const UserReducer*>(state);
  const auto origin = [&](const ops::Buffer& buffer) {
    return Advanced(buffer.origin(), buffer.layout ? 0 : -self.type_->true_lower());
  };
  self.op_->Call(origin(source), origin(target), static_cast<int64_t>(count), *self.type_);
}

void OpFree(const Op& op) {
  if (op.predefined()) Fail(ErrorClass::kOp, "a predefined operation cannot be freed");
}

void ReduceLocal(const void* in, void* inout, int64_t count, Datatype& type, Op& op) {
  const uint64_t bytes = type.BufferAt(in, count).bytes;
  type.BufferAt(inout, count);
  if (in == inout && bytes > 0) {
    Fail(ErrorClass::kBuffer, "inbuf and inoutbuf are the same buffer; they must not overlap");
  }
  if (op.predefined()) {
    ops::Reduce(op.ReductionFor(type), in, inout, inout, count);
  } else {
    op.Call(in, inout, count, type);
  }
}

}  // namespace mpid::lib
