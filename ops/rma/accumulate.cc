#include "ops/rma/accumulate.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <type_traits>

#include "ops/reduce/reduce.h"

namespace mpid::ops {
namespace {

// Programs build locks from accumulates, so these pair with each other and with window syncs.
constexpr auto kOrder = std::memory_order_seq_cst;

template <typename Visit>
void WithWord(Element element, Visit visit) {
  switch (kAtomicBytes[static_cast<size_t>(element)]) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

template <typename Word>
Word Load(const std::byte* from) {
  Word word{};
  std::memcpy(&word, from, sizeof word);
  return word;
}

template <typename Word>
[[gnu::noinline]] Word UpdateByTrying(Reduction reduction, std::atomic_ref<Word> target,
                                      Word operand) {
  Word before = target.load(std::memory_order_relaxed);
  Word after{};
  do {
    Reduce(reduction, &operand, &before, &after, 1);
  } while (!target.compare_exchange_weak(before, after, kOrder));
  return before;
}

template <typename Word>
Word Update(Reduction reduction, std::atomic_ref<Word> target, const std::byte* source) {
  if (reduction.op == ReduceOp::kNoOp) return target.load(kOrder);
  const auto operand = Load<Word>(source);
  if (reduction.op == ReduceOp::kReplace) return target.exchange(operand, kOrder);
  if (reduction.op == ReduceOp::kSum && reduction.element <= Element::kUint64) {
    return target.fetch_add(operand, kOrder);
  }
  return UpdateByTrying(reduction, target, operand);
}

// The most that one instruction swaps. That is atomic for every element in it.
using Block = unsigned __int128;
constexpr uint64_t kBatchBytes = 2048;

// Swaps in `after` wherever the target still is `before`. Gives how many blocks in a row that was.
#if defined(__x86_64__)
[[gnu::target("cx16")]]
#endif
size_t
SwapBlocks(Block* target, const Block* before, const Block* after, size_t count) {
  size_t done = 0;
  while (done < count && __sync_bool_compare_and_swap(&target[done], before[done], after[done]))
    ++done;
  return done;
}

// An accumulate on elements where IsAtomicAt holds. Ranges are in bytes from its start.
struct Run {
  void ByElements(uint64_t first, uint64_t end) const {
    WithWord(reduction.element, [&]<typename Word>(Word) {
      for (uint64_t at = first; at < end; at += sizeof(Word)) {
        const Word before =
            Update(reduction, std::atomic_ref(*reinterpret_cast<Word*>(target + at)), source + at);
        if (old != nullptr) std::memcpy(old + at, &before, sizeof before);
      }
    });
  }

  // Works out a batch with vector instructions, from a copy that the swaps then confirm.
  void ByBlocks(uint64_t first, uint64_t end) const {
    std::array<Block, kBatchBytes / sizeof(Block)> before;
    std::array<Block, kBatchBytes / sizeof(Block)> after;
    const bool reads_only = reduction.op == ReduceOp::kNoOp;
    while (first < end) {
      auto* blocks = reinterpret_cast<Block*>(target + first);
      size_t count = (end - first) / sizeof(Block);
      for (size_t word = 0; word < 2 * count; ++word) {
        // Relaxed: the swaps order it, or for a read the flush. Each word holds whole elements.
        const uint64_t value = std::atomic_ref(reinterpret_cast<uint64_t*>(blocks)[word])
                                   .load(std::memory_order_relaxed);
        std::memcpy(reinterpret_cast<std::byte*>(before.data()) + word * sizeof value, &value,
                    sizeof value);
      }
      if (!reads_only) {
        Reduce(reduction, source + first, before.data(), after.data(),
               (end - first) / ElementExtent(reduction.element));
        count = SwapBlocks(blocks, before.data(), after.data(), count);
      }
      if (old != nullptr) std::memcpy(old + first, before.data(), count * sizeof(Block));
      first += count * sizeof(Block);
    }
  }

  Reduction reduction;
  std::byte* target;
  const std::byte* source;
  std::byte* old;
};

template <typename Pair>
void ReducePackedPairs(Reduction reduction, std::byte* target, const std::byte* source,
                       uint64_t bytes) {
  constexpr size_t kValue = sizeof(Pair::value);
  constexpr size_t kIndex = sizeof(Pair::index);
  const auto unpack = [](const std::byte* packed) {
    Pair pair{};
    std::memcpy(&pair.value, packed, kValue);
    std::memcpy(&pair.index, packed + kValue, kIndex);
    return pair;
  };
  for (uint64_t at = 0; at < bytes; at += kValue + kIndex) {
    const Pair left = unpack(source + at);
    Pair right = unpack(target + at);
    Reduce(reduction, &left, &right, &right, 1);
    std::memcpy(target + at, &right.value, kValue);
    std::memcpy(target + at + kValue, &right.index, kIndex);
  }
}

}  // namespace

void AccumulateAtomically(Reduction reduction, std::byte* target, const std::byte* source,
                          std::byte* old, uint64_t bytes) {
  // MPI_NO_OP has no source, and a null pointer takes no offset.
  const Run run{reduction, target, source != nullptr ? source : target, old};
  if (bytes < 4 * sizeof(Block)) return run.ByElements(0, bytes);
  const uint64_t first = -reinterpret_cast<uintptr_t>(target) % sizeof(Block);
  const uint64_t end = bytes - (bytes - first) % sizeof(Block);
  run.ByElements(0, first);
  for (uint64_t at = first; at < end; at += kBatchBytes)
    run.ByBlocks(at, std::min(end, at + kBatchBytes));
  run.ByElements(end, bytes);
}

[[gnu::flatten]] void AccumulateOneAtomically(Reduction reduction, std::byte* target,
                                              const std::byte* source, std::byte* old) {
  WithWord(reduction.element, [&]<typename Word>(Word) {
    const Word before =
        Update(reduction, std::atomic_ref(*reinterpret_cast<Word*>(target)), source);
    std::memcpy(old, &before, sizeof before);
  });
}

void AccumulatePacked(Reduction reduction, std::byte* target, const std::byte* source,
                      std::byte* old, uint64_t bytes) {
  if (old != nullptr) std::memcpy(old, target, bytes);
  if (reduction.op == ReduceOp::kNoOp) return;
  if (!HasHoles(reduction.element)) {
    return Reduce(reduction, source, target, target, bytes / ElementExtent(reduction.element));
  }
  VisitElement(reduction.element, [&]<typename T>(std::type_identity<T>) {
    if constexpr (requires { T::index; }) ReducePackedPairs<T>(reduction, target, source, bytes);
  });
}

void CompareAndSwap(Element element, std::byte* target, const std::byte* desired,
                    const std::byte* expected, std::byte* old) {
  if (IsAtomicAt(target, element)) {
    return WithWord(element, [&]<typename Word>(Word) {
      auto before = Load<Word>(expected);
      std::atomic_ref(*reinterpret_cast<Word*>(target))
          .compare_exchange_strong(before, Load<Word>(desired), kOrder);
      std::memcpy(old, &before, sizeof before);
    });
  }
  const uint64_t bytes = ElementExtent(element);
  std::memcpy(old, target, bytes);
  if (std::memcmp(target, expected, bytes) == 0) std::memcpy(target, desired, bytes);
}

}  // namespace mpid::ops
