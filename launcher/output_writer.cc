#include "launcher/output_writer.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "absl/cleanup/cleanup.h"

namespace mpid::launcher {
namespace {

constexpr uint32_t kLauncher = UINT32_MAX;

}  // namespace

bool OutputWriter::WriteAll(int fd, std::string_view data) {
  const absl::Cleanup done = [this] {
    writing_since_.store(Clock::time_point::max(), std::memory_order_relaxed);
  };
  while (!data.empty()) {
    writing_since_.store(Clock::now(), std::memory_order_relaxed);
    const ssize_t written = write(fd, data.data(), data.size());
    if (written >= 0) {
      data.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Whoever shares the file may have made it non-blocking.
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool OutputWriter::StuckFor(std::chrono::milliseconds time) const {
  return writing_since_.load(std::memory_order_relaxed) < Clock::now() - time;
}

OutputWriter::OutputWriter() {
  struct stat out {};
  struct stat errors {};
  streams_are_one_file_ = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
                          out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

bool OutputWriter::Write(uint32_t rank, int stream, std::string_view data) {
  if (data.empty()) return true;
  const int fd = stream == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
  std::optional<uint32_t>& mid_line = mid_line_[fd == STDERR_FILENO && !streams_are_one_file_];
  if (mid_line && mid_line != rank && !WriteAll(fd, "\n")) return false;
  mid_line = data.back() == '\n' ? std::nullopt : std::optional(rank);
  return WriteAll(fd, data);
}

void OutputWriter::Say(std::string_view message) {
  Write(kLauncher, STDERR_FILENO, std::string("mpiexec: ").append(message).append("\n"));
}

}  // namespace mpid::launcher
