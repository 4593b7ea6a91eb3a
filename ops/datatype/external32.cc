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

template <typename T>
void Encode(const std::byte* native, size_t external_bytes, std::byte* out) {
  if constexpr (scalar::ComplexNumber<T>) {
    const size_t half = external_bytes / 2;
    Encode<decltype(T::real)>(native, half, out);
    Encode<decltype(T::real)>(native + sizeof(T) / 2, half, out + half);
  } else if constexpr (std::is_same_v<T, long double>) {
    const auto wide = std::bit_cast<std::array<std::byte, sizeof(Quad)>>(
        static_cast<Quad>(scalar::Load<T>(native)));
    std::reverse_copy(wide.begin(), wide.end(), out);
  } else {
    std::reverse_copy(native, native + std::min(external_bytes, sizeof(T)), out);
  }
}

template <typename T>
void Decode(const std::byte* in, size_t external_bytes, std::byte* native) {
  if constexpr (scalar::ComplexNumber<T>) {
    const size_t half = external_bytes / 2;
    Decode<decltype(T::real)>(in, half, native);
    Decode<decltype(T::real)>(in + half, half, native + sizeof(T) / 2);
  } else if constexpr (std::is_same_v<T, long double>) {
    std::array<std::byte, sizeof(Quad)> wide{};
    std::reverse_copy(in, in + wide.size(), wide.begin());
    scalar::Store(static_cast<T>(std::bit_cast<Quad>(wide)), native);
  } else {
    const bool negative = std::is_signed_v<T> && static_cast<int8_t>(in[0]) < 0;
    std::memset(native, negative ? 0xff : 0, sizeof(T));
    std::reverse_copy(in, in + std::min(external_bytes, sizeof(T)), native);
  }
}

}  // namespace

void PackExternal32(const Layout& layout, const Signature& signature, const std::byte* origin,
                    uint64_t bytes, std::byte* out) {
  std::array<std::byte, kBatchBytes> batch;
  Batches(bytes, [&](Scalar scalar, uint64_t offset, uint64_t count) {
    Pack(layout, origin, offset, count * ElementExtent(scalar.element), batch.data());
    VisitElement(scalar.element, [&]<typename T>(std::type_identity<T>) {
      for (uint64_t i = 0; i < count; ++i, out += scalar.external_bytes) {
        Encode<T>(&batch[i * sizeof(T)], scalar.external_bytes, out);
      }
    });
  }).Walk(signature, UINT64_MAX);
}

void UnpackExternal32(const Layout& layout, const Signature& signature, std::byte* origin,
                      uint64_t bytes, const std::byte* in) {
  std::array<std::byte, kBatchBytes> batch;
  Batches(bytes, [&](Scalar scalar, uint64_t offset, uint64_t count) {
    VisitElement(scalar.element, [&]<typename T>(std::type_identity<T>) {
      for (uint64_t i = 0; i < count; ++i, in += scalar.external_bytes) {
        Decode<T>(in, scalar.external_bytes, &batch[i * sizeof(T)]);
      }
    });
    Unpack(layout, origin, offset, count * ElementExtent(scalar.element), batch.data());
  }).Walk(signature, UINT64_MAX);
}

}  // namespace mpid::ops
