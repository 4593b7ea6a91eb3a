// This node's share of the job's spawned worlds. Each runs as the first world does, from an
// Assignment of its own, when the first worker's Spawner says so.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "daemon/data_plane/world_store.h"
#include "daemon/worker/dynamic/courier.h"
#include "daemon/worker/launch/local_ranks.h"

namespace mpid::daemon {

// The job's context, with what is the world's own.
v1::JobContext ContextOfWorld(const v1::JobContext& job, const v1::JobContext& world);

class SpawnedRanks {
 public:
  // `data_nodes` are the job's nodes in the data plane's order.
  SpawnedRanks(os::EventLoop& loop, const v1::Assignment& job,
               const std::vector<uint32_t>& data_nodes, Courier& courier, RankCalls calls)
      : loop_(loop),
        job_(job),
        data_nodes_(data_nodes),
        courier_(courier),
        calls_(std::move(calls)) {}

  void Serve(DataPlane* data_plane);
  void Obey(const v1::WorldEvent& event);
  void SetPaused(bool paused);
  void Stop(bool at_once);
  // Whether no rank is left. Ask after every event.
  bool Settle();

  bool has_started_any() const { return has_started_any_; }

  // Visits the LocalRanks of each world that runs here.
  template <typename Visit>
  void ForEach(Visit visit) {
    for (auto& [id, world] : worlds_) {
      if (world.ranks) visit(*world.ranks);
    }
  }
  // Null if it has no ranks here.
  const v1::Assignment* Find(uint32_t world) const;
  void AddStatus(v1::NodeStatus& status) const;

 private:
  struct World {
    enum class Phase : uint8_t { kStarting, kReady, kAbandoned };

    v1::Assignment assignment;
    Phase phase = Phase::kStarting;
    std::optional<LocalRanks> ranks;
  };

  absl::Status Prepare(const v1::Assignment& world);
  void Start(World& world);
  void OnReport(const World& world, const v1::Report& report);
  void TellOfTrouble(uint32_t world, const std::string& cause);
  bool WouldShareCores(const v1::JobSpec& spec) const;

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  const std::vector<uint32_t>& data_nodes_;
  Courier& courier_;
  const RankCalls calls_;
  DataPlane* data_plane_ = nullptr;
  bool has_started_any_ = false;
  bool paused_ = false;
  bool stopping_ = false;
  std::map<uint32_t, World> worlds_;  // By id; those with ranks here.
};

}  // namespace mpid::daemon
