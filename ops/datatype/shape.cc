#include "ops/datatype/shape.h"

#include <utility>

namespace mpid::ops {
namespace {

// A sequence takes in the parts of its parts only while it is this short, which keeps its memory in
// proportion to its description.
constexpr size_t kMostMergedParts = 32;

bool EvenlySpacedCopies(const std::vector<Shape>& parts) {
  const Shape& first = parts[0];
  const uint64_t step = parts[1].displacement - first.displacement;
  uint64_t expected = first.displacement;
  for (const Shape& part : parts) {
    if (part.displacement != expected || part.count != first.count || part.stride != first.stride ||
        part.item_bytes != first.item_bytes || part.parts != first.parts) {
      return false;
    }
    expected += step;
  }
  return true;
}

}  // namespace

Shape Shape::AsItem() const {
  if (count == 1) return *this;
  return {.item_bytes = size(), .parts = std::make_shared<std::vector<Shape>>(1, *this)};
}

Shape Shape::Repeated(uint64_t times, uint64_t step) const {
  if (times == 0 || size() == 0) return {};
  if (times == 1) return *this;
  if (is_run() && step == item_bytes) {
    return {.displacement = displacement, .item_bytes = times * item_bytes};
  }
  if (count > 1 && step == count * stride) {
    return {displacement, count * times, stride, item_bytes, parts};
  }
  Shape repeated = AsItem();
  repeated.count = times;
  repeated.stride = step;
  return repeated;
}

void ShapeSequence::Append(Shape shape, uint64_t displacement) {
  if (shape.size() == 0) return;
  shape.displacement += displacement;
  if (shape.is_run()) return AppendRun(shape.displacement, shape.item_bytes);
  if (shape.count == 1 && shape.parts && parts_.size() + shape.parts->size() <= kMostMergedParts) {
    for (const Shape& part : *shape.parts) Append(part, shape.displacement);
    return;
  }
  bytes_ += shape.size();
  parts_.push_back(std::move(shape));
}

void ShapeSequence::AppendRun(uint64_t displacement, uint64_t bytes) {
  if (bytes == 0) return;
  bytes_ += bytes;
  if (parts_.empty() || !parts_.back().is_run() ||
      parts_.back().displacement + parts_.back().item_bytes != displacement) {
    parts_.emplace_back().displacement = displacement;
  }
  parts_.back().item_bytes += bytes;
}

Shape ShapeSequence::Finish() && {
  if (parts_.empty()) return {};
  if (parts_.size() == 1) return parts_[0];
  if (EvenlySpacedCopies(parts_)) {
    return parts_[0].Repeated(parts_.size(), parts_[1].displacement - parts_[0].displacement);
  }
  parts_.shrink_to_fit();
  return {.item_bytes = bytes_, .parts = std::make_shared<std::vector<Shape>>(std::move(parts_))};
}

}  // namespace mpid::ops
