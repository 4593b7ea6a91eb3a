// A datatype's signature: the basic types of its packed bytes, in order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ops/reduce/element.h"

namespace mpid::ops {

// A basic type. Its element is never a pair.
struct Scalar {
  bool operator==(const Scalar&) const = default;

  Element element{};
  uint8_t external_bytes = 0;  // In external32.
};

// `count` items, each a scalar or a sequence of signatures.
struct Signature {
  static Signature Of(Scalar scalar) {
    return {1, ElementExtent(scalar.element), 1, scalar.external_bytes, scalar, nullptr};
  }

  uint64_t size() const { return count * item_bytes; }
  uint64_t scalars() const { return count * item_scalars; }
  uint64_t external_size() const { return count * item_external_bytes; }

  // How many scalars the first `bytes` of an endless repetition hold; none if that cuts one.
  std::optional<uint64_t> ScalarsIn(uint64_t bytes) const;
  // How many bytes the first `scalars` of an endless repetition take; none past 63 bits.
  std::optional<int64_t> BytesOf(uint64_t scalars) const;

  uint64_t count = 0;
  uint64_t item_bytes = 0;
  uint64_t item_scalars = 0;
  uint64_t item_external_bytes = 0;
  Scalar scalar;                                        // The item, if it has no parts.
  std::shared_ptr<const std::vector<Signature>> parts;  // Of an item. None of them is empty.
};

class SignatureSequence {
 public:
  void Append(const Signature& signature, uint64_t times);
  Signature Finish() &&;

 private:
  std::vector<Signature> parts_;
};

}  // namespace mpid::ops
