// Checks a request from a rank of another node, before the file server follows anything in it.
#pragma once

#include <cstddef>
#include <span>

#include "ops/names.h"

namespace mpid::ops::io {

// `message` is a Request with what follows it, and is aligned.
bool IsSoundRequest(std::span<const std::byte> message, ProcessId sender);

}  // namespace mpid::ops::io
