// Where a datatype's bytes lie, without their types or the type's bounds. A shape is simplified as
// it is built: runs that touch become one, and evenly spaced parts become a repetition.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace mpid::ops {

// `count` items, a stride apart. Displacements and strides are unsigned so that their sums wrap.
struct Shape {
  static Shape Run(uint64_t bytes) { return {.item_bytes = bytes}; }

  uint64_t size() const { return count * item_bytes; }
  bool is_run() const { return count == 1 && !parts; }

  // This shape as the one item of another, or itself if it has only one.
  Shape AsItem() const;
  Shape Repeated(uint64_t times, uint64_t step) const;

  uint64_t displacement = 0;
  uint64_t count = 1;
  uint64_t stride = 0;  // 0 when there is one item.
  uint64_t item_bytes = 0;
  std::shared_ptr<const std::vector<Shape>> parts;  // Of an item. Null: it is one run.
};

// Joins shapes, in the order of the packed stream.
class ShapeSequence {
 public:
  void Reserve(size_t shapes) { parts_.reserve(shapes); }
  void Append(Shape shape, uint64_t displacement);
  void AppendRun(uint64_t displacement, uint64_t bytes);
  Shape Finish() &&;

 private:
  std::vector<Shape> parts_;
  uint64_t bytes_ = 0;
};

}  // namespace mpid::ops
