#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>

#include "shm/unique_fd.h"

namespace mpid::lib {

// The first mebibyte of a file, or nothing if it cannot be read. Streams would bring their locales
// into libmpi.
inline std::string ReadFile(const std::string& path) {
  const shm::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> part;
  for (ssize_t size = 0;
       text.size() < 1 << 20 && (size = read(file.get(), part.data(), part.size())) > 0;) {
    text.append(part.data(), static_cast<size_t>(size));
  }
  return text;
}

}  // namespace mpid::lib
