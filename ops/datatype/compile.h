// Turns a type map into a layout.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "ops/datatype/layout.h"
#include "ops/datatype/type_map.h"

namespace mpid::ops {

// A layout's block in private memory.
class CompiledLayout {
 public:
  explicit CompiledLayout(const TypeMap& map);

  const Layout& get() const { return *reinterpret_cast<const Layout*>(block_.data()); }

  // `memory` has room for get().byte_size() bytes.
  const Layout* CopyTo(void* memory) const {
    return static_cast<const Layout*>(std::memcpy(memory, block_.data(), block_.size()));
  }

 private:
  std::vector<std::byte> block_;
};

}  // namespace mpid::ops
