// Writes the ranks' output to mpiexec's own, so that no line holds text from two writers.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace mpid::launcher {

class OutputWriter {
 public:
  OutputWriter();

  struct Target {
    int stream = 1;     // Or 2.
    std::string file;   // To append to instead, if it is not empty.
    std::string label;  // What each line starts with.
  };

  // Waits until all is written; returns false and sets errno if it cannot be.
  bool Write(uint32_t rank, const Target& target, std::string_view data);
  // A line of mpiexec's own, on standard error.
  void Say(std::string_view message);
  void SayAsItIs(std::string_view lines);
  // Whether a write has been waiting that long. Any thread may ask.
  bool StuckFor(std::chrono::milliseconds time) const;

 private:
  using Clock = std::chrono::steady_clock;

  bool WriteAll(int fd, std::string_view data);

  // Relaxed everywhere: it guards no other data.
  std::atomic<Clock::time_point> writing_since_ = Clock::time_point::max();
  bool streams_are_one_file_ = false;
  // For each file, the writer whose line is unfinished.
  std::array<std::optional<uint32_t>, 2> mid_line_;
  std::map<std::string, std::optional<uint32_t>> mid_line_of_file_;
};

}  // namespace mpid::launcher
