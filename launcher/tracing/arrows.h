// Pairs the ends of messages. MPI keeps messages with one envelope in order, so the nth send and
// the nth receive belong together, and no message has to carry anything for the trace's sake.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <unordered_map>

#include "launcher/tracing/trace_file.h"

namespace mpid::launcher {

class Arrows {
 public:
  static constexpr size_t kMostWaiting = 1 << 20;

  struct End {
    TraceFile::Moment at;
    bool is_send = false;
    bool hidden = false;
  };

  // Either end may come first.
  void Add(uint64_t envelope, const End& end, TraceFile& file);

  // After too many ends had to wait, no more are paired.
  bool gave_up() const { return waiting_count_ > kMostWaiting; }
  // Arrows that were left out because the nodes' clocks put their end before their start.
  uint64_t backwards() const { return backwards_; }

 private:
  std::unordered_map<uint64_t, std::list<End>> waiting_;  // Each list is of one side.
  size_t waiting_count_ = 0;
  uint64_t backwards_ = 0;
};

}  // namespace mpid::launcher
