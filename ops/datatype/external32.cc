#include "ops/datatype/external32.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "ops/reduce/scalar.h"

namespace mpid::ops {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kBatchBytes = 4096;

// Cuts the first `bytes` of a packed stream into batches of one basic type, and calls
// visit(scalar, offset, count) on each.
template <typename Visit>
class Batches {
 public:
  Batches(uint64_t bytes, Visit visit) : end_(bytes), visit_(visit) {}

  void Walk(const Signature& signature, uint64_t items) {
    while (items > 0 && offset_ < end_) {
      if (signature.parts) {
        for (const Signature& part : *signature.parts) Walk(part, part.count);
        --items;
      } else {
        const uint64_t room = std::min(kBatchBytes, end_ - offset_);
        const uint64_t count = std::min(items, room / signature.item_bytes);
        visit_(signature.scalar, offset_, count);
        offset_ += count * signature.item_bytes;
        items -= count;
      }
    }
  }

 private:
  uint64_t offset_ = 0;
  uint64_t end_;
  Visit visit_;
};

template <typename Word>
void SwapWords(const std::byte* from, uint64_t count, std::byte* to) {
#pragma GCC unroll 4
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t swapped = __builtin_bswap64(scalar::Load<Word>(from + i * sizeof(Word)));
    scalar::Store(static_cast<Word>(swapped >> (64 - 8 * sizeof(Word))), to + i * sizeof(Word));
  }
}

// Reverses the bytes of each of `count` numbers.
void Swap(const std::byte* from, size_t width, uint64_t count, std::byte* to) {
  if (width == 8) return SwapWords<uint64_t>(from, count, to);
  if (width == 4) return SwapWords<uint32_t>(from, count, to);
  if (width == 2) return SwapWords<uint16_t>(from, count, to);
  if (width == 1) return SwapWords<uint8_t>(from, count, to);
  for (; count > 0; --count, from += width, to += width) std::reverse_copy(from, from + width, to);
}

template <typename T>
void Encode(const std::byte* native, uint64_t count, size_t external_bytes, std::byte* out) {
  if constexpr (scalar::ComplexNumber<T>) {
    Encode<decltype(T::real)>(native, 2 * count, external_bytes / 2, out);
  } else if constexpr (std::is_same_v<T, long double>) {
    for (; count > 0; --count, native += sizeof(T), out += external_bytes) {
      const auto wide = std::bit_cast<std::array<std::byte, sizeof(Quad)>>(
          static_cast<Quad>(scalar::Load<T>(native)));
      std::reverse_copy(wide.begin(), wide.end(), out);
    }
  } else if (external_bytes == sizeof(T)) {
    Swap(native, sizeof(T), count, out);
  } else {
    for (; count > 0; --count, native += sizeof(T), out += external_bytes) {
      std::reverse_copy(native, native + std::min(external_bytes, sizeof(T)), out);
    }
  }
}

template <typename T>
void Decode(const std::byte* in, uint64_t count, size_t external_bytes, std::byte* native) {
  if constexpr (scalar::ComplexNumber<T>) {
    Decode<decltype(T::real)>(in, 2 * count, external_bytes / 2, native);
  } else if constexpr (std::is_same_v<T, long double>) {
    for (; count > 0; --count, native += sizeof(T), in += external_bytes) {
      std::array<std::byte, sizeof(Quad)> wide{};
      std::reverse_copy(in, in + wide.size(), wide.begin());
      scalar::Store(static_cast<T>(std::bit_cast<Quad>(wide)), native);
    }
  } else if (external_bytes == sizeof(T)) {
    Swap(in, sizeof(T), count, native);
  } else {
    for (; count > 0; --count, native += sizeof(T), in += external_bytes) {
      const bool negative = std::is_signed_v<T> && static_cast<int8_t>(in[0]) < 0;
      std::memset(native, negative ? 0xff : 0, sizeof(T));
      std::reverse_copy(in, in + std::min(external_bytes, sizeof(T)), native);
    }
  }
}

}  // namespace

void PackExternal32(const Layout& layout, const Signature& signature, const std::byte* origin,
                    uint64_t bytes, std::byte* out) {
  std::array<std::byte, kBatchBytes> batch;
  Batches(bytes, [&](Scalar scalar, uint64_t offset, uint64_t count) {
    Pack(layout, origin, offset, count * ElementExtent(scalar.element), batch.data());
    VisitElement(scalar.element, [&]<typename T>(std::type_identity<T>) {
      Encode<T>(batch.data(), count, scalar.external_bytes, out);
    });
    out += count * scalar.external_bytes;
  }).Walk(signature, UINT64_MAX);
}

void UnpackExternal32(const Layout& layout, const Signature& signature, std::byte* origin,
                      uint64_t bytes, const std::byte* in) {
  std::array<std::byte, kBatchBytes> batch;
  Batches(bytes, [&](Scalar scalar, uint64_t offset, uint64_t count) {
    VisitElement(scalar.element, [&]<typename T>(std::type_identity<T>) {
      Decode<T>(in, count, scalar.external_bytes, batch.data());
    });
    in += count * scalar.external_bytes;
    Unpack(layout, origin, offset, count * ElementExtent(scalar.element), batch.data());
  }).Walk(signature, UINT64_MAX);
}

}  // namespace mpid::ops
