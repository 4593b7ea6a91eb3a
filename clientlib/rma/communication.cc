#include "clientlib/rma/communication.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "clientlib/p2p/operation_request.h"
#include "clientlib/rma/shortcuts.h"
#include "ops/p2p/deliver.h"
#include "ops/rma/accumulate.h"

namespace mpid::lib {
namespace {

[[noreturn, gnu::cold]] void FailRange(const TargetData& target, const Window::Part& part) {
  if (target.displacement < 0) {
    Fail(ErrorClass::kDisp, "target_disp is %" PRId64 "; it cannot be negative",
         target.displacement);
  }
  Fail(ErrorClass::kRmaRange,
       "%" PRId64 " elements at target_disp %" PRId64 " reach outside the %" PRId64
       " bytes that rank %d has in the window",
       target.count, target.displacement, part.size, target.rank);
}

[[noreturn, gnu::cold]] void FailSizes(const char* from, uint64_t sent, const char* to,
                                       uint64_t room) {
  Fail(ErrorClass::kTruncate,
       "the %s buffer has %" PRIu64 " bytes, but the %s buffer only %" PRIu64, from, sent, to,
       room);
}

inline bool IsEmpty(const TargetData& target) {
  return target.count == 0 || target.type.size() == 0;
}

// The target's buffer in its own addresses. A dynamic window's range is checked by the target.
[[gnu::always_inline]] inline ops::Buffer Locate(const TargetData& target, Window& window) {
  const Window::Part& part = window.part(target.rank);
  const Datatype& type = target.type;
  if (IsEmpty(target)) return {};
  const __int128 start = static_cast<__int128>(target.displacement) * part.unit;
  if (window.flavor() != WindowFlavor::kDynamic) {
    const __int128 last = start + static_cast<__int128>(target.count - 1) * type.extent();
    if (target.displacement < 0 || std::min(start, last) + type.true_lower() < 0 ||
        std::max(start, last) + type.true_upper() > part.size) {
      FailRange(target, part);
    }
  }
  const uint64_t address = part.address + static_cast<uint64_t>(start);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is not followed here.
  ops::Buffer buffer = type.BufferAt(reinterpret_cast<void*>(address), target.count);
  buffer.space = part.space;
  return buffer;
}

inline ops::Buffer BufferOf(const OriginData& data) {
  return data.type != nullptr ? data.type->BufferAt(data.address, data.count) : ops::Buffer{};
}

// Whether this rank does the access itself.
inline bool IsDirect(const TargetData& target, Window& window) {
  return window.loads_and_stores() && window.part(target.rank).in_reach != nullptr;
}
// An accumulate must not overtake one that went through the engine.
inline bool IsDirectlyAtomic(const TargetData& target, const ops::Buffer& at, Window& window) {
  return IsDirect(target, window) && window.traffic().quiet() && !at.layout &&
         ops::IsAtomicAt(at.origin(), target.type.element()) && window.TakesAtomics(target.rank);
}

inline void Copy(const ops::Buffer& from, const ops::Buffer& to, uint64_t bytes) {
  CountDirect();
  if (!from.layout && !to.layout) return ops::CopyBytes(to.origin(), from.origin(), bytes);
  const ops::RankMemory memory = ops::RankMemory::Own();
  ops::CopyRange(memory, memory, from, to, 0, bytes);
}

struct Buffers {
  ops::Buffer source;
  ops::Buffer result;
  ops::Buffer target;
};

RefPtr<AccessRequest> Compose(ops::Action action, const Buffers& buffers, int target,
                              Window& window) {
  RefPtr<AccessRequest> request = MakeRef<AccessRequest>(window, target, action);
  ops::Access& access = request->access();
  access.target = buffers.target;
  request->SetSource(buffers.source);
  access.result = buffers.result;
  access.checking = window.flavor() == WindowFlavor::kDynamic &&
                    (access.target.layout || access.target.bytes > tuning::kNode.fragment / 2);
  return request;
}

[[gnu::noinline]] RefPtr<Request> Transfer(ops::Action action, const Buffers& buffers,
                                           const OriginData& local, const TargetData& target,
                                           Window& window) {
  const RefPtr<AccessRequest> request = Compose(action, buffers, target.rank, window);
  request->Hold(local.type, nullptr, &target.type);
  return window.traffic().Post(request);
}

// The reduction that an accumulate on this target means. The datatype of an empty buffer says
// nothing: language bindings pass MPI_BYTE there, whatever the operation.
inline ops::Reduction ReductionOf(const Op& op, const TargetData& target) {
  const Datatype& type = target.type;
  if (!op.predefined()) Fail(ErrorClass::kOp, "op must be a predefined operation");
  if (IsEmpty(target)) return {};
  if (type.basic() == nullptr) {
    Fail(ErrorClass::kType, "target_datatype must consist of one predefined datatype");
  }
  const auto name = op.predefined_name<ops::ReduceOp>();
  if (name >= ops::ReduceOp::kReplace) return {name, type.element()};
  return op.ReductionFor(*type.basic());
}

inline void RequireSameBasis(const OriginData& data, const char* name, const TargetData& target) {
  if (data.type == nullptr || data.type == &target.type) return;
  if (data.count == 0 || data.type->size() == 0 || IsEmpty(target)) return;
  if (data.type->basic() == nullptr || data.type->element() != target.type.element()) {
    Fail(ErrorClass::kType, "%s and target_datatype must consist of the same predefined datatype",
         name);
  }
}

}  // namespace

RefPtr<Request> Put(const OriginData& origin, const TargetData& target, Window& window) {
  if (shortcut::Put(origin.address, origin.count, *origin.type, target.rank, target.displacement,
                    target.count, target.type, window)) {
    return {};
  }
  window.epochs().NoteAccess(target.rank);
  if (target.rank == kProcNull) return {};
  const ops::Buffer from = BufferOf(origin);
  ops::Buffer to = Locate(target, window);
  if (from.bytes > to.bytes) FailSizes("origin", from.bytes, "target", to.bytes);
  to.bytes = from.bytes;
  if (to.bytes == 0) return {};
  if (!IsDirect(target, window)) {
    return Transfer(ops::Action::kPut, {from, {}, to}, origin, target, window);
  }
  Copy(from, to, to.bytes);
  return {};
}

RefPtr<Request> Get(const OriginData& result, const TargetData& target, Window& window) {
  if (shortcut::Get(const_cast<void*>(result.address), result.count, *result.type, target.rank,
                    target.displacement, target.count, target.type, window)) {
    return {};
  }
  window.epochs().NoteAccess(target.rank);
  if (target.rank == kProcNull) return {};
  const ops::Buffer to = BufferOf(result);
  const ops::Buffer from = Locate(target, window);
  if (from.bytes > to.bytes) FailSizes("target", from.bytes, "origin", to.bytes);
  if (from.bytes == 0) return {};
  if (!IsDirect(target, window)) {
    return Transfer(ops::Action::kGet, {{}, to, from}, result, target, window);
  }
  Copy(from, to, from.bytes);
  return {};
}

RefPtr<Request> Accumulate(const OriginData& origin, const OriginData& result,
                           const TargetData& target, const Op& op, Window& window) {
  const ops::Reduction reduction = ReductionOf(op, target);
  const bool fetches = result.type != nullptr;
  if (!fetches && IsNoOp(op)) Fail(ErrorClass::kOp, "op is MPI_NO_OP, but nothing is fetched");
  RequireSameBasis(origin, "origin_datatype", target);
  RequireSameBasis(result, "result_datatype", target);
  window.epochs().NoteAccess(target.rank);
  if (target.rank == kProcNull) return {};
  Buffers buffers{BufferOf(origin), BufferOf(result), Locate(target, window)};
  auto& [source, fetched, at] = buffers;
  if (source.bytes > at.bytes) FailSizes("origin", source.bytes, "target", at.bytes);
  if (origin.type != nullptr) at.bytes = source.bytes;
  if (fetches && at.bytes > fetched.bytes) FailSizes("target", at.bytes, "result", fetched.bytes);
  if (at.bytes == 0) return {};
  if (IsDirectlyAtomic(target, at, window) && !source.layout && !fetched.layout) {
    CountDirect();
    ops::AccumulateAtomically(reduction, at.origin(), source.origin(),
                              fetches ? fetched.origin() : nullptr, at.bytes);
    return {};
  }
  const RefPtr<AccessRequest> request =
      Compose(fetches ? ops::Action::kFetchAccumulate : ops::Action::kAccumulate, buffers,
              target.rank, window);
  request->access().reduction = {reduction.op, reduction.element, ops::CurrentFloatMode()};
  request->access().unit = static_cast<uint32_t>(target.type.basic()->size());
  request->Hold(origin.type, result.type, &target.type);
  return window.traffic().Post(request);
}

void FetchAndOp(const void* origin, void* result, const TargetData& target, const Op& op,
                Window& window) {
  const Datatype& type = target.type;
  if (type.basic() == nullptr || type.size() != type.basic()->size()) {
    Fail(ErrorClass::kType, "datatype must be predefined");
  }
  Accumulate({origin, 1, IsNoOp(op) ? nullptr : &type}, {result, 1, &type}, target, op, window);
}

void CompareAndSwap(const void* desired, const void* expected, void* result,
                    const TargetData& target, Window& window) {
  const Datatype& type = target.type;
  if (!type.Takes(ops::ReduceOp::kBitAnd) && !type.Takes(ops::ReduceOp::kLogicalAnd)) {
    Fail(ErrorClass::kType, "datatype must be a predefined integer, logical or byte type");
  }
  window.epochs().NoteAccess(target.rank);
  if (target.rank == kProcNull) return;
  const std::byte* next = type.BufferAt(desired, 1).origin();
  const std::byte* compared = type.BufferAt(expected, 1).origin();
  const ops::Buffer fetched = type.BufferAt(result, 1);
  const ops::Buffer at = Locate(target, window);
  if (IsDirectlyAtomic(target, at, window)) {
    CountDirect();
    ops::CompareAndSwap(type.element(), at.origin(), next, compared, fetched.origin());
    return;
  }
  std::array<std::byte, 2 * sizeof(ops::Int128)> both{};
  std::memcpy(both.data(), next, at.bytes);
  std::memcpy(both.data() + at.bytes, compared, at.bytes);
  const RefPtr<AccessRequest> request =
      Compose(ops::Action::kCompareSwap,
              {ops::Buffer::InRank(both.data(), 2 * at.bytes), fetched, at}, target.rank, window);
  request->access().reduction.element = type.element();
  window.traffic().Post(request);
}

RefPtr<Request> OrFinished(RefPtr<Request> request, Window& window) {
  // A wait for what is over does nothing, so this stands for the flush that a polling loop lacks.
  window.traffic().Synchronize();
  return request ? std::move(request) : FinishedSend();
}

}  // namespace mpid::lib
