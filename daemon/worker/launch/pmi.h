// A client of PMI 1.1, the text protocol on the socket that `srun --mpi=pmi2` gives each task.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shm/unique_fd.h"

namespace mpid::daemon {

// Every call throws std::runtime_error if the server refuses or has gone, or `lifeline`, a socket,
// is closed at its other end.
class Pmi {
 public:
  Pmi(shm::UniqueFd socket, int lifeline);

  // Neither may hold a space or "=". Others see it after the next barrier.
  void Put(const std::string& key, const std::string& value);
  std::string Get(const std::string& key);
  void Barrier();
  void Finalize();

  // Nodes are numbered from 0.
  std::vector<uint32_t> NodeOfEachRank(uint32_t size);

 private:
  // Returns the value of `field` in the answer.
  std::string Call(const std::string& request, const std::string& field = "");

  shm::UniqueFd socket_;
  int lifeline_;
  std::string store_;
};

// Waits until `fd` can be read. Throws if `lifeline` is closed first.
void AwaitInput(int fd, int lifeline);

}  // namespace mpid::daemon
