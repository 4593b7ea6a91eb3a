// Between MPI_Status and Status. The count is in bytes; its upper half shares a field with the flag
// that says "cancelled".
#pragma once

#include <cstdint>

#include "clientlib/abi/values.h"
#include "clientlib/core/status.h"
#include "clientlib/core/views.h"

namespace mpid::lib::abi {

// The two fields that are the library's own.
#ifdef MPI_ABI
auto& LowField(auto& c) { return c.MPI_internal[0]; }
auto& HighField(auto& c) { return c.MPI_internal[1]; }
#else
auto& LowField(auto& c) { return c.count_lo; }
auto& HighField(auto& c) { return c.count_hi_and_cancelled; }
#endif

inline void StoreStatus(MPI_Status& c, const Status& status) {
  const auto bytes = static_cast<uint64_t>(status.bytes);
  LowField(c) = static_cast<int>(bytes);
  HighField(c) = static_cast<int>(bytes >> 32 << 1 | (status.cancelled ? 1 : 0));
  c.MPI_SOURCE = WriteRank(status.source);
  c.MPI_TAG = WriteAnyTag(status.tag);
  if (status.error) c.MPI_ERROR = WriteEnum(*status.error);
}

// Without the error: most programs never set that field, and storing the status leaves it alone.
Status ReadStatus(const MPI_Status* c, const char* name);
ErrorClass ErrorIn(const MPI_Status* c);

// A status that is stored when the call ends, however it ends.
class StatusOutput {
 public:
  StatusOutput(MPI_Status* c, const char* name, const Status& initial = {})
      : c_(c), status_(initial) {
    if (c != MPI_STATUS_IGNORE) RequirePointer(c, name);
  }
  StatusOutput(const StatusOutput&) = delete;
  StatusOutput& operator=(const StatusOutput&) = delete;
  ~StatusOutput() {
    if (c_ != MPI_STATUS_IGNORE) StoreStatus(*c_, status_);
  }

  Status& status() { return status_; }

 private:
  MPI_Status* c_;
  Status status_;
};

inline StatusArray ReadStatuses(MPI_Status* c, const char* name, int64_t length) {
  if (c == MPI_STATUSES_IGNORE) return {};
  return {ReadSpan(c, name, length).data(), [](void* data, size_t index, const Status& status) {
            StoreStatus(static_cast<MPI_Status*>(data)[index], status);
          }};
}

// Between the C, Fortran and Fortran 2008 forms, which have one layout.
void CopyStatus(const void* from, void* to);

}  // namespace mpid::lib::abi
