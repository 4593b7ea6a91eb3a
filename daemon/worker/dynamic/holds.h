// Which of this node's ranks still have a group with processes of which other world. A world that
// has ended, or all of a job that has, is forgotten when none has.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "daemon/data_plane/world_store.h"
#include "ops/names.h"
#include "os/event_loop.h"

namespace mpid::daemon {

class Holds {
 public:
  // `on_lost`: another job has failed while ranks here were connected to it.
  Holds(os::EventLoop& loop, WorldStore& worlds,
        std::function<void(uint32_t job, const std::string& cause)> on_lost)
      : loop_(loop), worlds_(worlds), on_lost_(std::move(on_lost)) {}

  // False if the world has ended. A rank that is not `connected` only waits to be.
  bool Add(ops::ProcessId rank, uint32_t world, bool connected);
  void Remove(ops::ProcessId rank, uint32_t world);
  void RemoveAll(ops::ProcessId rank);

  // Of a spawned world of this job, or of another job. `cause` is empty for an orderly end.
  void NoteEnd(uint32_t world_or_job, const std::string& cause = "");

 private:
  bool IsHeld(uint32_t world_or_job, bool by_connected) const;
  void ForgetSoon();
  void ForgetUnheld();

  os::EventLoop& loop_;
  WorldStore& worlds_;
  const std::function<void(uint32_t, const std::string&)> on_lost_;
  std::map<uint32_t, std::map<ops::ProcessId, bool>> holders_;  // By world; if connected.
  // With the time that a job has left to say goodbye, if only its link has ended so far.
  std::map<uint32_t, os::Subscription> ended_;
  os::Subscription next_try_;
};

}  // namespace mpid::daemon
