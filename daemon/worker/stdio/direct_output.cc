#include "daemon/worker/stdio/direct_output.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <string_view>

namespace mpid::daemon {

DirectOutput::DirectOutput()
    : out_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      errors_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
  dup2(STDIN_FILENO, STDOUT_FILENO);  // The null device.
}

void DirectOutput::Write(const v1::Output& output) const {
  pollfd stream{(output.stream() == STDOUT_FILENO ? out_ : errors_).get(), POLLOUT};
  for (std::string_view rest = output.data(); !rest.empty();) {
    const ssize_t count = write(stream.fd, rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno != EAGAIN || poll(&stream, 1, -1) < 0) {
      return;
    }
  }
}

}  // namespace mpid::daemon
