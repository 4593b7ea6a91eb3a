// What a rank asks of its worker when a packet is too small for it, or the answer may take long.
//
// The rank writes the question into a file in memory, and sends that along with a pipe. The worker
// puts the answer in its place, and writes one byte to the pipe. So neither ever waits for room,
// and each of a rank's threads may have a worker request under way.
//
// Both are lists of words. An answer starts with the error in words, or else with an empty one.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mpid::proto {

// A question's first word, as a number. Cards are as in v1/dynamic.proto.
enum class WorkerRequest : uint32_t {
  kMachine,     // -> a number that workers share if they need no network
  kDescribe,    // whether this worker too, whether for another machine, worlds... -> cards
  kHold,        // cards, worlds... -> how many of those have ended
  kWatch,       // The same, but if their job fails, this one goes on.
  kOpenPort,    // -> port
  kClosePort,   // port
  kFindPort,    // port -> the world and rank that opened it
  kPublish,     // name, port
  kUnpublish,   // name, port
  kLookUp,      // name -> port
  kUniverse,    // -> a host and its slots, for each
  kParentPort,  // -> port
  // The port for the children to connect to, and for each program: ranks, hosts between commas,
  // folder, search path, the number of NAME=VALUE and those, the number of arguments and those.
  kSpawn,
};

using Words = std::vector<std::string>;

inline constexpr size_t kMostWorkerRequestBytes = size_t{16} << 20;

// 0 if it is none.
inline uint64_t NumberIn(std::string_view word) {
  uint64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

// Each word follows its length.
inline bool WriteWords(int file, const Words& words) {
  std::string bytes;
  for (const std::string& word : words) {
    const auto length = static_cast<uint32_t>(word.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(word);
  }
  return ftruncate(file, 0) == 0 &&
         pwrite(file, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size());
}

// Empty if there are none, or too many, or the file holds something else.
inline Words ReadWords(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0 || static_cast<size_t>(status.st_size) > kMostWorkerRequestBytes)
    return {};
  std::string bytes(status.st_size, '\0');
  if (pread(file, bytes.data(), bytes.size(), 0) != status.st_size) return {};
  Words words;
  for (std::string_view rest = bytes; !rest.empty();) {
    uint32_t length = 0;
    rest.copy(reinterpret_cast<char*>(&length), sizeof length);
    if (sizeof length + length > rest.size()) return {};
    words.emplace_back(rest.substr(sizeof length, length));
    rest.remove_prefix(sizeof length + length);
  }
  return words;
}

}  // namespace mpid::proto
