// Keeps other worlds known on this node. The worker forgets a world that has ended, and takes its
// memory back, only when no rank holds it.
#pragma once

#include <cstdint>
#include <vector>

namespace mpid::lib {

class WorldHolds {
 public:
  WorldHolds() = default;
  WorldHolds(const WorldHolds&) = delete;
  WorldHolds& operator=(const WorldHolds&) = delete;
  ~WorldHolds();

  // The worker hears when the process's last hold on a world ends. It must be told of the first by
  // a worker request.
  void Add(uint32_t world);
  // All but this process's own, in ascending order.
  const std::vector<uint32_t>& worlds() const { return worlds_; }

 private:
  std::vector<uint32_t> worlds_;
};

}  // namespace mpid::lib
