// Put, get and the accumulates (MPI 5.0, 12.3). Memory of the node's segment is reached by loads,
// stores and atomic instructions; everything else through the target's endpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "clientlib/datatype/datatype.h"
#include "clientlib/op/op.h"
#include "clientlib/rma/window.h"
#include "ops/rma/accumulate.h"

namespace mpid::lib {

struct OriginData {
  const void* address;
  int64_t count;
  const Datatype* type;  // Null if the call does not use this buffer.
};

struct TargetData {
  int rank;
  int64_t displacement;
  int64_t count;
  const Datatype& type;
};

namespace internal {

RefPtr<Request> PutAnything(const OriginData& origin, const TargetData& target, Window& window);
RefPtr<Request> GetAnything(const OriginData& result, const TargetData& target, Window& window);
void FetchAndOpAnything(const void* origin, void* result, const TargetData& target, const Op& op,
                        Window& window);

inline void CountDirect() { Driver().endpoint().by_rank.Count(ops::Work::kAccesses); }

// The usual access: both sides are the same run of bytes, and the target's is in reach and in
// range. Empty for any other, right or wrong.
[[gnu::always_inline]] inline std::span<std::byte> PlainRun(const OriginData& local,
                                                            const TargetData& target,
                                                            const Window& window) {
  const Datatype& type = target.type;
  int64_t bytes = 0;
  if (local.type != &type || local.count != target.count || local.address == nullptr ||
      !type.dense() || type.true_lower() != 0 ||
      __builtin_mul_overflow(target.count, type.size(), &bytes)) [[unlikely]] {
    return {};
  }
  const auto size = static_cast<uint64_t>(bytes);
  std::byte* address = window.DirectAddress(target.rank, target.displacement, size);
  return {address, address != nullptr ? size : 0};
}

}  // namespace internal

// These three give the request of what is still under way, if anything is.

[[gnu::always_inline]] inline RefPtr<Request> Put(const OriginData& origin,
                                                  const TargetData& target, Window& window) {
  const std::span<std::byte> run = internal::PlainRun(origin, target, window);
  if (run.empty()) [[unlikely]] {
    return internal::PutAnything(OriginData(origin), TargetData(target), window);
  }
  window.epochs().NoteAccess(target.rank);
  internal::CountDirect();
  ops::CopyBytes(run.data(), static_cast<const std::byte*>(origin.address), run.size());
  return {};
}

[[gnu::always_inline]] inline RefPtr<Request> Get(const OriginData& result,
                                                  const TargetData& target, Window& window) {
  const std::span<std::byte> run = internal::PlainRun(result, target, window);
  if (run.empty()) [[unlikely]] {
    return internal::GetAnything(OriginData(result), TargetData(target), window);
  }
  window.epochs().NoteAccess(target.rank);
  internal::CountDirect();
  ops::CopyBytes(ops::Buffer::InRank(result.address, 0).origin(), run.data(), run.size());
  return {};
}

RefPtr<Request> Accumulate(const OriginData& origin, const OriginData& result,
                           const TargetData& target, const Op& op, Window& window);

[[gnu::always_inline]] inline void FetchAndOp(const void* origin, void* result,
                                              const TargetData& target, const Op& op,
                                              Window& window) {
  const Datatype& type = target.type;
  const std::span<std::byte> run = internal::PlainRun({result, 1, &type}, target, window);
  const auto name = op.predefined_name<ops::ReduceOp>();
  // An accumulate must not overtake one that went through the engine.
  if (run.empty() || !type.predefined() || !op.predefined() || !window.traffic().quiet() ||
      (name != ops::ReduceOp::kNoOp && origin == nullptr) ||
      (name < ops::ReduceOp::kReplace && !type.Takes(name)) ||
      !ops::IsAtomicAt(run.data(), type.element())) {
    return internal::FetchAndOpAnything(origin, result, TargetData(target), op, window);
  }
  window.epochs().NoteAccess(target.rank);
  internal::CountDirect();
  ops::AccumulateOneAtomically({name, type.element()}, run.data(),
                               static_cast<const std::byte*>(origin),
                               static_cast<std::byte*>(result));
}

void CompareAndSwap(const void* desired, const void* expected, void* result,
                    const TargetData& target, Window& window);

// For the calls that always give a request.
RefPtr<Request> OrFinished(RefPtr<Request> request);

inline bool IsNoOp(const Op& op) {
  return op.predefined() && op.predefined_name<NamedOp>() == NamedOp::kNoOp;
}

}  // namespace mpid::lib
