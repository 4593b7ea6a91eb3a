#include "clientlib/abi/statuses.h"

#include <cstring>

namespace mpid::lib::abi {
namespace {

void RequireStatus(const void* status, const char* name) {
  if (status == MPI_STATUS_IGNORE || status == MPI_F_STATUS_IGNORE ||
      status == MPI_F_STATUSES_IGNORE || status == MPI_F08_STATUS_IGNORE ||
      status == MPI_F08_STATUSES_IGNORE) {
    Fail(ErrorClass::kArg, "%s cannot be MPI_STATUS_IGNORE here", name);
  }
  RequirePointer(status, name);
}

}  // namespace

Status ReadStatus(const MPI_Status* c, const char* name) {
  RequireStatus(c, name);
  const uint64_t high = static_cast<uint32_t>(HighField(*c));
  return {.source = ReadRank(c->MPI_SOURCE),
          .tag = ReadAnyTag(c->MPI_TAG),
          .bytes = static_cast<int64_t>(high >> 1 << 32 | static_cast<uint32_t>(LowField(*c))),
          .cancelled = (high & 1) != 0};
}

ErrorClass ErrorIn(const MPI_Status* c) {
  RequireStatus(c, "status");
  return ReadError(c->MPI_ERROR);
}

void CopyStatus(const void* from, void* to) {
  static_assert(sizeof(MPI_Status) == sizeof(MPI_F08_status) &&
                sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint));
  RequireStatus(from, "the status to convert");
  RequireStatus(to, "the status to fill in");
  std::memmove(to, from, sizeof(MPI_Status));
}

}  // namespace mpid::lib::abi
