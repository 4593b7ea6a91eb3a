// Writes many short runs through a mapping of the file. That costs a fault for each page instead of
// a call for each run. Unlike reading a block and writing it back, it never touches the holes,
// which other ranks and programs may be writing.
#pragma once

#include "ops/io/storage.h"

namespace mpid::ops::io {

// Whether it is a write whose runs are so many and so close that a mapping is quicker.
bool IsWorthMapping(const Transfer& transfer);

// The runs ascend. If it returns false any part may have been written, and plain writes will either
// succeed or tell why not.
bool TryMappedWrite(const Transfer& transfer);

}  // namespace mpid::ops::io
