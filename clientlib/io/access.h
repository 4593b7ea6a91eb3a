// Reading and writing files (MPI 5.0, section 14.4), in blocking, nonblocking and split form.
#pragma once

#include <cstdint>

#include "clientlib/io/file.h"

namespace mpid::lib {

inline constexpr AccessKind kReadAt{false, Pointer::kNone, false};
inline constexpr AccessKind kReadAtAll{false, Pointer::kNone, true};
inline constexpr AccessKind kRead{false, Pointer::kIndividual, false};
inline constexpr AccessKind kReadAll{false, Pointer::kIndividual, true};
inline constexpr AccessKind kReadShared{false, Pointer::kShared, false};
inline constexpr AccessKind kReadOrdered{false, Pointer::kShared, true};
inline constexpr AccessKind kWriteAt{true, Pointer::kNone, false};
inline constexpr AccessKind kWriteAtAll{true, Pointer::kNone, true};
inline constexpr AccessKind kWrite{true, Pointer::kIndividual, false};
inline constexpr AccessKind kWriteAll{true, Pointer::kIndividual, true};
inline constexpr AccessKind kWriteShared{true, Pointer::kShared, false};
inline constexpr AccessKind kWriteOrdered{true, Pointer::kShared, true};

struct FileAccess {
  AccessKind kind;
  const void* buffer;
  int64_t count;
  Datatype& type;
  int64_t offset = 0;  // With Pointer::kNone.
};

void AccessFile(File& file, const FileAccess& access, Status& status);
RefPtr<Request> StartAccess(File& file, const FileAccess& access);
void BeginAccess(File& file, const FileAccess& access);
void EndAccess(File& file, AccessKind kind, Status& status);

}  // namespace mpid::lib
