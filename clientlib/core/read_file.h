#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>

#include "shm/unique_fd.h"

namespace mpid::lib {

// The start of a file in /proc or /sys, or nothing if it cannot be read. Streams would bring their
// locales into libmpi.
inline std::string ReadFile(const std::string& path) {
  const shm::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> text;
  const ssize_t size = read(file.get(), text.data(), text.size());
  return {text.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

}  // namespace mpid::lib
