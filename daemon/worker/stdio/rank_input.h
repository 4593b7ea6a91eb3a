// The standard input of a rank on another node than the launcher: a pipe, fed from the job's tree.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "os/event_loop.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class RankInput {
 public:
  RankInput(os::EventLoop& loop, std::function<void(const v1::Report&)> report)
      : loop_(loop), report_(std::move(report)) {}

  // Returns the rank's end, or none with errno set.
  shm::UniqueFd Open();
  // No bytes mean the end. The launcher hears what the pipe has taken, and sends only a little
  // more.
  void Add(const std::string& bytes);

 private:
  void Write();

  os::EventLoop& loop_;
  std::function<void(const v1::Report&)> report_;
  shm::UniqueFd pipe_;
  os::Subscription watch_;
  std::string waiting_;
  bool ended_ = false;
};

}  // namespace mpid::daemon
