// Packing in the portable representation "external32" (MPI 5.0, section 14.5.2): big-endian, with
// a fixed size for each basic type, and long double as IEEE 754 binary128.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/datatype/layout.h"
#include "ops/datatype/signature.h"

namespace mpid::ops {

// `bytes` counts native packed bytes from the start, and ends between two scalars. An integer too
// wide for its external size keeps its low bytes.
void PackExternal32(const Layout& layout, const Signature& signature, const std::byte* origin,
                    uint64_t bytes, std::byte* out);
void UnpackExternal32(const Layout& layout, const Signature& signature, std::byte* origin,
                      uint64_t bytes, const std::byte* in);

}  // namespace mpid::ops
