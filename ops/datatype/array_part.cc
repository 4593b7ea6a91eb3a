#include "ops/datatype/array_part.h"

#include <algorithm>
#include <utility>

namespace mpid::ops {
namespace {

// `step` is the distance between neighbours along the axis.
TypeMap Select(const TypeMap& slice, int64_t step, const AxisPart& axis) {
  if (axis.block == 0 || axis.start >= axis.size) return {};
  const int64_t earlier = axis.period == 0 ? 0 : (axis.size - 1 - axis.start) / axis.period;
  const int64_t last_start = axis.start + earlier * axis.period;
  const int64_t last_block = std::min(axis.block, axis.size - last_start);
  const int64_t whole = last_block == axis.block ? earlier + 1 : earlier;

  TypeMapBuilder builder;
  if (whole > 0) {
    builder.Append(slice.Repeated(axis.block, step), axis.start * step, whole,
                   whole > 1 ? axis.period * step : 0);
  }
  if (last_block < axis.block) builder.Append(slice, last_start * step, last_block, step);
  return std::move(builder).Finish();
}

}  // namespace

TypeMap ArrayPart(const TypeMap& element, std::span<const AxisPart> axes) {
  TypeMap part = element;
  int64_t step = element.extent();
  for (const AxisPart& axis : axes) {
    // No product in Select is larger than this one.
    const int64_t next_step = CheckedProduct(step, axis.size);
    part = Select(part, step, axis);
    step = next_step;
  }
  return part.Resized(0, step);
}

}  // namespace mpid::ops
