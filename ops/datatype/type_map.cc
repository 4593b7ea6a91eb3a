#include "ops/datatype/type_map.h"

#include <algorithm>
#include <utility>

namespace mpid::ops {
namespace {

int64_t CheckedDifference(int64_t left, int64_t right) {
  int64_t difference = 0;
  if (__builtin_sub_overflow(left, right, &difference)) throw TypeOverflow();
  return difference;
}

}  // namespace

int64_t CheckedSum(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw TypeOverflow();
  return sum;
}

int64_t CheckedProduct(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) throw TypeOverflow();
  return product;
}

void TypeMap::Range::Cover(const Range& other, int64_t least, int64_t most) {
  if (other.empty()) return;
  low = std::min(low, CheckedSum(other.low, least));
  high = std::max(high, CheckedSum(other.high, most));
}

TypeMap TypeMap::Basic(Scalar scalar) {
  const uint64_t bytes = ElementExtent(scalar.element);
  TypeMap map;
  map.shape_ = Shape::Run(bytes);
  map.signature_ = Signature::Of(scalar);
  map.data_ = {0, static_cast<int64_t>(bytes)};
  map.alignment_ = static_cast<int64_t>(ElementAlignment(scalar.element));
  map.DeriveBounds();
  return map;
}

TypeMap TypeMap::LowerMarker() {
  TypeMap map;
  map.lower_markers_ = {0, 0};
  return map;
}

TypeMap TypeMap::UpperMarker() {
  TypeMap map;
  map.upper_markers_ = {0, 0};
  return map;
}

TypeMap TypeMap::Repeated(int64_t count, int64_t stride) const {
  TypeMapBuilder builder;
  builder.Append(*this, 0, count, stride);
  return std::move(builder).Finish();
}

TypeMap TypeMap::Resized(int64_t lower, int64_t extent) const {
  const int64_t upper = CheckedSum(lower, extent);
  TypeMap map = *this;
  map.lower_markers_ = {lower, lower};
  map.upper_markers_ = {upper, upper};
  map.DeriveBounds();
  return map;
}

// Section 5.1.6: markers decide where there are any. Otherwise the outermost entries do, and the
// extent is rounded up to the strictest alignment. Without data, a bound that has no marker is 0,
// as programs that use MPI_LB and MPI_UB expect.
void TypeMap::DeriveBounds() {
  Range entries{true_lower(), true_upper()};
  if (!data_.empty()) {
    entries.Cover(lower_markers_, 0, 0);
    entries.Cover(upper_markers_, 0, 0);
  }
  CheckedDifference(true_upper(), true_lower());
  lower_ = lower_markers_.empty() ? entries.low : lower_markers_.low;
  if (upper_markers_.empty()) {
    const int64_t span = CheckedDifference(entries.high, lower_);
    extent_ = CheckedSum(span, alignment_ - 1) / alignment_ * alignment_;
    CheckedSum(lower_, extent_);
  } else {
    extent_ = CheckedDifference(upper_markers_.high, lower_);
  }
}

void TypeMapBuilder::Append(const TypeMap& part, int64_t displacement, int64_t count,
                            int64_t stride) {
  if (count == 0) return;
  size_ = CheckedSum(size_, CheckedProduct(static_cast<int64_t>(part.size()), count));
  const int64_t last = CheckedSum(displacement, CheckedProduct(count - 1, stride));
  const auto [least, most] = std::minmax(displacement, last);
  map_.data_.Cover(part.data_, least, most);
  map_.lower_markers_.Cover(part.lower_markers_, least, most);
  map_.upper_markers_.Cover(part.upper_markers_, least, most);
  map_.alignment_ = std::max(map_.alignment_, part.alignment_);
  // A block of a basic type, of which an indexed type may have millions, needs no shape of its own.
  if (part.shape_.is_run() && std::cmp_equal(stride, part.size())) {
    shapes_.AppendRun(part.shape_.displacement + displacement, part.size() * count);
  } else {
    shapes_.Append(part.shape_.Repeated(count, stride), displacement);
  }
  signatures_.Append(part.signature_, count);
}

TypeMap TypeMapBuilder::Finish() && {
  map_.shape_ = std::move(shapes_).Finish();
  map_.signature_ = std::move(signatures_).Finish();
  map_.DeriveBounds();
  return std::move(map_);
}

}  // namespace mpid::ops
