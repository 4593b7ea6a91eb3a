// Sends mpiexec's standard input to a rank on another node, no faster than that rank reads.
#pragma once

#include <cstdint>
#include <thread>

#include "proto/channel.h"

namespace mpid::launcher {

class InputForwarder {
 public:
  InputForwarder(proto::Channel& worker, uint32_t node);
  // Shut the link down first.
  ~InputForwarder();

  // The rank's pipe has taken that many bytes.
  void OnTaken(uint64_t bytes);

 private:
  void Run();

  proto::Channel& worker_;
  uint32_t node_;
  shm::UniqueFd taken_;
  shm::UniqueFd quit_;
  std::thread thread_;
};

}  // namespace mpid::launcher
