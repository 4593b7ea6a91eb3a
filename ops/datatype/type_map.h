// The standard's type map (MPI 5.0, section 5.1) in a form whose memory follows the description and
// not the number of entries. A value: copies are cheap and share their parts.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>

#include "ops/datatype/shape.h"
#include "ops/datatype/signature.h"

namespace mpid::ops {

// Thrown for a type whose size or bounds do not fit in 63 bits.
class TypeOverflow : public std::overflow_error {
 public:
  TypeOverflow() : std::overflow_error("the datatype's size or bounds do not fit in 63 bits") {}
};

int64_t CheckedSum(int64_t left, int64_t right);
int64_t CheckedProduct(int64_t left, int64_t right);

class TypeMap {
 public:
  // No entries.
  TypeMap() = default;
  static TypeMap Basic(Scalar scalar);
  // MPI_LB and MPI_UB.
  static TypeMap LowerMarker();
  static TypeMap UpperMarker();

  // `count` copies, `stride` bytes apart.
  TypeMap Repeated(int64_t count, int64_t stride) const;
  // `count` copies, an extent apart.
  TypeMap Contiguous(int64_t count) const { return Repeated(count, extent()); }
  // The same data between new markers.
  TypeMap Resized(int64_t lower, int64_t extent) const;

  uint64_t size() const { return shape_.size(); }
  int64_t lower() const { return lower_; }
  int64_t upper() const { return lower_ + extent_; }
  int64_t extent() const { return extent_; }
  int64_t true_lower() const { return data_.empty() ? 0 : data_.low; }
  int64_t true_upper() const { return data_.empty() ? 0 : data_.high; }

  const Shape& shape() const { return shape_; }
  const Signature& signature() const { return signature_; }

 private:
  friend class TypeMapBuilder;

  struct Range {
    bool empty() const { return low > high; }
    // Takes in `other`, moved by every distance from `least` to `most`.
    void Cover(const Range& other, int64_t least, int64_t most);

    int64_t low = std::numeric_limits<int64_t>::max();
    int64_t high = std::numeric_limits<int64_t>::min();
  };

  void DeriveBounds();

  Shape shape_;
  Signature signature_;
  Range data_;
  Range lower_markers_;
  Range upper_markers_;
  int64_t alignment_ = 1;
  int64_t lower_ = 0;
  int64_t extent_ = 0;
};

// Joins type maps. Every constructor of the standard comes down to it.
class TypeMapBuilder {
 public:
  // For about so many calls of Append.
  explicit TypeMapBuilder(size_t parts = 0) { shapes_.Reserve(parts); }

  // Appends `count` copies of `part`, `stride` bytes apart, the first at `displacement`.
  void Append(const TypeMap& part, int64_t displacement, int64_t count, int64_t stride);
  void Append(const TypeMap& part, int64_t displacement, int64_t count = 1) {
    Append(part, displacement, count, part.extent());
  }
  TypeMap Finish() &&;

 private:
  TypeMap map_;
  int64_t size_ = 0;
  ShapeSequence shapes_;
  SignatureSequence signatures_;
};

}  // namespace mpid::ops
