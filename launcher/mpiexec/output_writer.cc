#include "launcher/mpiexec/output_writer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "shm/unique_fd.h"

namespace mpid::launcher {
namespace {

constexpr uint32_t kLauncher = UINT32_MAX;

std::string Labelled(std::string_view data, const std::string& label, bool continues_line) {
  std::string labelled;
  while (!data.empty()) {
    const std::string_view line = data.substr(0, std::min(data.find('\n'), data.size()) + 1);
    if (!std::exchange(continues_line, false)) labelled += label;
    labelled += line;
    data.remove_prefix(line.size());
  }
  return labelled;
}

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

bool OutputWriter::Write(uint32_t rank, const Target& target, std::string_view data) {
  if (data.empty()) return true;
  int fd = target.stream == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
  std::optional<uint32_t>& mid_line = target.file.empty()
                                          ? mid_line_[fd == STDERR_FILENO && !streams_are_one_file_]
                                          : mid_line_of_file_[target.file];
  // A job may have more ranks than mpiexec may have descriptors, so none is kept.
  shm::UniqueFd file;
  if (!target.file.empty()) {
    file.reset(fd = open(target.file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!file) return false;
  }
  const bool continues_line = mid_line == rank;
  if (mid_line && !continues_line && !WriteAll(fd, "\n")) return false;
  mid_line = data.back() == '\n' ? std::nullopt : std::optional(rank);
  if (target.label.empty()) return WriteAll(fd, data);
  return WriteAll(fd, Labelled(data, target.label, continues_line));
}

void OutputWriter::Say(std::string_view message) {
  SayAsItIs(std::string("mpiexec: ").append(message).append("\n"));
}

void OutputWriter::SayAsItIs(std::string_view lines) {
  Write(kLauncher, {.stream = STDERR_FILENO}, lines);
}

}  // namespace mpid::launcher
