#include "ops/reduce/reduce.h"

#include <array>
#include <cstddef>
#include <utility>

#include "ops/reduce/scalar.h"
#include "ops/reduce/vector.h"

namespace mpid::ops {
namespace {

constexpr size_t kOpCount = static_cast<size_t>(ReduceOp::kNoOp) + 1;

// Shorter arrays are not worth the choice of a vector loop.
constexpr uint64_t kFewestForVectors = 16;
// In longer ones it pays to begin the vectors where no store crosses a cache line.
constexpr uint64_t kFewestForAlignment = 512;
constexpr uint64_t kLineBytes = 64;

using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out,
                        uint64_t count);

template <typename T, ReduceOp kOp>
void ReduceScalars(const std::byte* left, const std::byte* right, std::byte* out, uint64_t count) {
  for (uint64_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
    if constexpr (kOp != ReduceOp::kReplace && kOp != ReduceOp::kNoOp) {
      scalar::Store(scalar::Combine<kOp>(scalar::Load<T>(left + at), scalar::Load<T>(right + at)),
                    out + at);
    } else if (const std::byte* kept = kOp == ReduceOp::kReplace ? left : right; kept != out) {
      scalar::Copy<T>(kept + at, out + at);
    }
  }
}

template <typename T, ReduceOp kOp>
constexpr Kernel KernelFor() {
  if constexpr (scalar::Takes<T>(kOp)) return ReduceScalars<T, kOp>;
  return nullptr;
}

template <size_t... kOps>
constexpr auto MakeKernels(std::index_sequence<kOps...> /*ops*/) {
  std::array<std::array<Kernel, kOpCount>, kElementCount> kernels{};
  for (size_t element = 0; element < kElementCount; ++element) {
    kernels[element] =
        VisitElement(static_cast<Element>(element), []<typename T>(std::type_identity<T>) {
          return std::array<Kernel, kOpCount>{KernelFor<T, static_cast<ReduceOp>(kOps)>()...};
        });
  }
  return kernels;
}

constexpr auto kKernels = MakeKernels(std::make_index_sequence<kOpCount>());

Kernel ScalarKernel(Element element, ReduceOp op) {
  return kKernels[static_cast<size_t>(element)][static_cast<size_t>(op)];
}

[[gnu::noinline]] void ReduceMany(Reduction reduction, const std::byte* left,
                                  const std::byte* right, std::byte* out, uint64_t count) {
  static const VectorReducer reduce_vectors = SupportedVectorReducers().front();
  const Kernel reduce_scalars = ScalarKernel(reduction.element, reduction.op);
  const uint64_t extent = ElementExtent(reduction.element);
  uint64_t done = 0;
  if (count >= kFewestForAlignment) {
    done = (-reinterpret_cast<uintptr_t>(out) % kLineBytes) / extent;
    reduce_scalars(left, right, out, done);
  }
  uint64_t at = done * extent;
  at += reduce_vectors(reduction, left + at, right + at, out + at, count * extent - at);
  reduce_scalars(left + at, right + at, out + at, count - at / extent);
}

[[gnu::noinline]] void ReduceInMode(Reduction reduction, const void* left, const void* right,
                                    void* out, uint64_t count) {
  const FloatMode own = CurrentFloatMode();
  const FloatMode wanted = std::exchange(reduction.mode, {});
  if (wanted != own) SetFloatMode(wanted);
  Reduce(reduction, left, right, out, count);
  if (wanted != own) SetFloatMode(own);
}

}  // namespace

bool Takes(Element element, ReduceOp op) { return ScalarKernel(element, op) != nullptr; }

void Reduce(Reduction reduction, const void* left, const void* right, void* out, uint64_t count) {
  if (reduction.mode != FloatMode{}) return ReduceInMode(reduction, left, right, out, count);
  const auto* left_bytes = static_cast<const std::byte*>(left);
  const auto* right_bytes = static_cast<const std::byte*>(right);
  auto* out_bytes = static_cast<std::byte*>(out);
  if (count >= kFewestForVectors) {
    return ReduceMany(reduction, left_bytes, right_bytes, out_bytes, count);
  }
  ScalarKernel(reduction.element, reduction.op)(left_bytes, right_bytes, out_bytes, count);
}

}  // namespace mpid::ops
