// Decides where a spawned world runs, and sees it through its life. It is in the first worker.
//
//   prepare (all nodes know the world) -> start -> ready -> ended (on each node) -> over
//
// A world is ready when its first rank, after a barrier, asks for its parents' port. What goes
// wrong before that is the spawn's error, and the world is abandoned; afterwards it is the job's.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "daemon/worker/dynamic/courier.h"
#include "daemon/worker/dynamic/offshoot.h"
#include "daemon/worker/launch/universe.h"

namespace mpid::daemon {

class Spawner {
 public:
  // `keep_job` is told of each world that begins (true) and that is over (false).
  Spawner(os::EventLoop& loop, const v1::Assignment& job, uint32_t cpus, Courier& courier,
          std::function<void(bool)> keep_job);

  void Spawn(const v1::SpawnRequest& request, uint32_t spawners_node, OnAnswer reply);
  void Hear(const v1::WorldEvent& event);
  void NoteCaller(const std::string& port);
  void Lose(uint32_t node);

  // The rest are for the worlds that run as jobs of their own.
  void PassOn(const v1::Order& order);
  void SetPaused(bool paused);
  // Whether none is left. Ask after every event.
  bool Settle();

 private:
  struct World {
    uint32_t number = 0;
    std::string port;
    OnAnswer reply;  // Until it is ready or abandoned.
    bool abandoned = false;
    Universe::Seats seats;
    std::set<uint32_t> unprepared;
    std::set<uint32_t> running;
    std::unique_ptr<Offshoot> offshoot;
  };

  v1::Assignment Describe(const v1::SpawnRequest& request) const;
  void Prepare(v1::Assignment assignment, World& world);
  absl::Status LaunchApart(v1::Assignment assignment, World& world);
  void OnPrepared(uint32_t id, uint32_t node);
  void OnTrouble(uint32_t id, const std::string& cause, int exit_status = 1);
  void OnEnded(uint32_t id, uint32_t node);
  void Finish(uint32_t id);

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  const uint32_t cpus_;
  Courier& courier_;
  const std::function<void(bool)> keep_job_;
  Universe universe_;
  uint32_t last_number_ = 0;
  std::map<uint32_t, World> worlds_;  // By id.
};

}  // namespace mpid::daemon
