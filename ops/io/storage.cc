#include "ops/io/storage.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace mpid::ops::io {

void Transfer::Account(Run& run, int64_t result) {
  if (result > 0) {
    run.offset += static_cast<uint64_t>(result);
    run.bytes -= static_cast<uint64_t>(result);
  } else if (result == 0 && !write) {
    end_of_file = std::min(end_of_file, run.offset);
    run.bytes = 0;
  } else if (result != -EINTR) {
    if (error == 0) error = result == 0 ? EIO : static_cast<int>(-result);
    run.bytes = 0;
  }
}

void Transfer::Perform() {
  for (Run run : runs) {
    while (run.bytes > 0 && error == 0 && run.offset < end_of_file) {
      const auto offset = static_cast<off_t>(run.offset);
      const ssize_t moved = write ? pwrite(fd, ImageOf(run.offset), run.bytes, offset)
                                  : pread(fd, ImageOf(run.offset), run.bytes, offset);
      Account(run, moved < 0 ? -errno : moved);
    }
  }
}

}  // namespace mpid::ops::io
