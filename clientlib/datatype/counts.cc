#include "clientlib/datatype/counts.h"

#include <cinttypes>
#include <optional>

#include "clientlib/core/error.h"

namespace mpid::lib {

int64_t GetElements(const Status& status, const Datatype& type) {
  const std::optional<uint64_t> scalars = type.map().signature().ScalarsIn(status.bytes);
  return scalars ? static_cast<int64_t>(*scalars) : kUndefined;
}

void StatusSetElements(Status& status, const Datatype& type, int64_t elements) {
  const std::optional<int64_t> bytes = type.map().signature().BytesOf(elements);
  if (!bytes) {
    Fail(ErrorClass::kCount, "count is %" PRId64 ", and so many elements do not fit in 63 bits",
         elements);
  }
  status.bytes = *bytes;
}

}  // namespace mpid::lib
