// Collects what a node's ranks write, and passes it on in whole lines.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>

#include "os/event_loop.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class RankOutput {
 public:
  // A longer line is passed on in pieces.
  static constexpr size_t kLongestLine = size_t{8} << 20;

  RankOutput(os::EventLoop& loop, bool show_partial_lines,
             std::function<void(const v1::Report&)> send)
      : loop_(loop), show_partial_lines_(show_partial_lines), send_(std::move(send)) {}

  // Returns the pipe that the rank is to have as `descriptor`, or none with errno set.
  shm::UniqueFd Open(uint32_t rank, int descriptor);
  // While paused nothing is read, so ranks that write too fast wait.
  void SetPaused(bool paused);
  bool paused() const { return paused_; }
  bool all_closed() const { return streams_.empty(); }
  // Passes on what is in the pipes now, paused or not, and closes them.
  void CloseAll();

 private:
  struct Stream {
    uint32_t rank;
    int descriptor;
    shm::UniqueFd pipe;
    std::string held;  // The start of a line.
    os::Subscription watch;
    os::Subscription patience;
  };
  using StreamRef = std::list<Stream>::iterator;

  void Watch(StreamRef stream);
  // Returns what read(2) did.
  ssize_t Read(Stream& stream);
  void AwaitRestOfLine(Stream& stream);
  void Pass(Stream& stream, size_t bytes);
  void Close(StreamRef stream);

  os::EventLoop& loop_;
  bool show_partial_lines_;
  std::function<void(const v1::Report&)> send_;
  bool paused_ = false;
  std::list<Stream> streams_;
};

}  // namespace mpid::daemon
