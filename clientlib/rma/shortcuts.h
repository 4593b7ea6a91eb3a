// The usual accesses: both sides are the same run of bytes, and the target's is in reach and in
// range. As in clientlib/p2p/shortcuts.h, they throw nothing, and have had no effect if they return
// false.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "clientlib/comm/health.h"
#include "clientlib/rma/communication.h"
#include "ops/rma/accumulate.h"

namespace mpid::lib::shortcut {

// The target's run, or an empty one.
inline std::span<std::byte> RunAt(const OriginData& local, const TargetData& target,
                                  const Window& window) {
  const Datatype& type = target.type;
  std::span<const std::byte> own;
  if (local.type != &type || local.count != target.count || type.true_lower() != 0 ||
      !type.FindRun(local.address, local.count, own)) [[unlikely]] {
    return {};
  }
  std::byte* address = window.DirectAddress(target.rank, target.displacement, own.size());
  return {address, address != nullptr ? own.size() : 0};
}

inline bool BeginAccess(std::span<std::byte> run, int target, Window& window) {
  if (run.empty() || !window.epochs().TryNoteAccess(target)) [[unlikely]] {
    return false;
  }
  CountDirect();
  return true;
}

inline bool Put(const void* origin, int64_t count, const Datatype& type, int target,
                int64_t displacement, int64_t target_count, const Datatype& target_type,
                Window& window) {
  const std::span<std::byte> run =
      RunAt({origin, count, &type}, {target, displacement, target_count, target_type}, window);
  if (!BeginAccess(run, target, window)) return false;
  ops::CopyBytes(run.data(), static_cast<const std::byte*>(origin), run.size());
  return true;
}

inline bool Get(void* result, int64_t count, const Datatype& type, int target, int64_t displacement,
                int64_t target_count, const Datatype& target_type, Window& window) {
  const std::span<std::byte> run =
      RunAt({result, count, &type}, {target, displacement, target_count, target_type}, window);
  if (!BeginAccess(run, target, window)) return false;
  ops::CopyBytes(static_cast<std::byte*>(result), run.data(), run.size());
  return true;
}

inline bool FetchAndOp(const void* origin, void* result, const Datatype& type, int target,
                       int64_t displacement, const Op& op, Window& window) {
  const std::span<std::byte> run =
      RunAt({result, 1, &type}, {target, displacement, 1, type}, window);
  const auto name = op.predefined_name<ops::ReduceOp>();
  // An accumulate must not overtake one that went through the engine.
  if (!type.predefined() || !op.predefined() || !window.traffic().quiet() ||
      (name != ops::ReduceOp::kNoOp && origin == nullptr) ||
      (name < ops::ReduceOp::kReplace && !type.Takes(name)) ||
      !ops::IsAtomicAt(run.data(), type.element()) || run.empty() || !window.TakesAtomics(target) ||
      !BeginAccess(run, target, window)) {
    return false;
  }
  ops::AccumulateOneAtomically({name, type.element()}, run.data(),
                               static_cast<const std::byte*>(origin),
                               static_cast<std::byte*>(result));
  return true;
}

inline bool WinFlush(int target, Window& window, Traffic::Until until = Traffic::Until::kComplete) {
  return window.epochs().is_passive() && window.epochs().TryNoteAccess(target) && !Troubled() &&
         window.traffic().TryFlushAtOnce(until);
}
inline bool WinFlushLocal(int target, Window& window) {
  return WinFlush(target, window, Traffic::Until::kBuffersAreFree);
}

}  // namespace mpid::lib::shortcut
