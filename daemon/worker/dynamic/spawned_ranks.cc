#include "daemon/worker/dynamic/spawned_ranks.h"

#include <unistd.h>

#include "daemon/worker/tree/reports.h"
#include "proto/job_spec.h"

namespace mpid::daemon {

v1::JobContext ContextOfWorld(const v1::JobContext& job, const v1::JobContext& world) {
  v1::JobContext context = job;
  context.clear_input_rank();
  *context.mutable_programs() = world.programs();
  context.set_parent_port(world.parent_port());
  return context;
}

void SpawnedRanks::Serve(DataPlane* data_plane) {
  data_plane_ = data_plane;
  ForEach([data_plane](LocalRanks& ranks) { ranks.Serve(data_plane); });
}

void SpawnedRanks::Obey(const v1::WorldEvent& event) {
  if (data_plane_ == nullptr || stopping_) return;
  if (event.has_prepare()) {
    if (const absl::Status prepared = Prepare(event.prepare()); !prepared.ok()) {
      return TellOfTrouble(event.world(),
                           WorkerFailure(job_, prepared.message()).failure().cause());
    }
    v1::WorldEvent answer;
    answer.set_prepared(true);
    return courier_.Tell(0, event.world(), answer);
  }
  const auto found = worlds_.find(event.world());
  if (found == worlds_.end()) return;
  World& world = found->second;
  if (event.has_start()) Start(world);
  if (event.has_ready()) world.phase = World::Phase::kReady;
  if (event.has_abandon()) {
    world.phase = World::Phase::kAbandoned;
    if (world.ranks) world.ranks->Stop(/*at_once=*/true);
  }
}

bool SpawnedRanks::WouldShareCores(const v1::JobSpec& spec) const {
  uint64_t busy = RanksOnMachine(job_.spec(), job_.node()) + RanksOnMachine(spec, job_.node());
  for (const auto& [id, world] : worlds_) {
    if (id != spec.id()) busy += RanksOnMachine(world.assignment.spec(), job_.node());
  }
  return busy > ThisMachine().CpusWithinQuota();
}

absl::Status SpawnedRanks::Prepare(const v1::Assignment& world) {
  const v1::JobSpec& spec = world.spec();
  if (const int here = spec.nodes(static_cast<int>(job_.node())).ranks_size(); here != 0) {
    v1::Assignment& assignment = worlds_[spec.id()].assignment = world;
    assignment.set_node(job_.node());
    *assignment.mutable_context() = ContextOfWorld(job_.context(), world.context());
    if (absl::Status room = MakeRoomForDescriptors(here); !room.ok()) return room;
  }
  return data_plane_->worlds().Add(spec.id(), spec.world_number(),
                                   NodeOfEachRank(spec, data_nodes_), WouldShareCores(spec));
}

void SpawnedRanks::Start(World& world) {
  has_started_any_ = true;
  LocalRanks& ranks = world.ranks.emplace(
      loop_, world.assignment,
      [this, &world](const v1::Report& report) { OnReport(world, report); }, calls_);
  ranks.Serve(data_plane_);
  ranks.output().SetPaused(paused_);
  if (const absl::Status started = ranks.Start(); !started.ok()) {
    OnReport(world, WorkerFailure(job_, started.message()));
  }
}

void SpawnedRanks::OnReport(const World& world, const v1::Report& report) {
  const v1::JobSpec& spec = world.assignment.spec();
  if (report.has_output()) {
    v1::Report labelled = report;
    labelled.mutable_output()->set_world_number(spec.world_number());
    return courier_.Report(labelled);
  }
  const std::string* cause = report.has_failure() ? &report.failure().cause()
                             : report.has_exited_without_mpi()
                                 ? &report.exited_without_mpi().cause()
                             : report.fault().has_rank_loss() ? &report.fault().rank_loss().cause()
                                                              : nullptr;
  if (cause == nullptr || world.phase == World::Phase::kReady) return courier_.Report(report);
  if (world.phase == World::Phase::kStarting) TellOfTrouble(spec.id(), *cause);
}

void SpawnedRanks::TellOfTrouble(uint32_t world, const std::string& cause) {
  v1::WorldEvent event;
  event.set_trouble(cause);
  courier_.Tell(0, world, event);
}

void SpawnedRanks::SetPaused(bool paused) {
  paused_ = paused;
  ForEach([paused](LocalRanks& ranks) { ranks.output().SetPaused(paused); });
}

void SpawnedRanks::Stop(bool at_once) {
  stopping_ = true;
  ForEach([at_once](LocalRanks& ranks) { ranks.Stop(at_once); });
}

bool SpawnedRanks::Settle() {
  for (auto next = worlds_.begin(); next != worlds_.end();) {
    const auto entry = next++;
    World& world = entry->second;
    if (!(world.ranks ? world.ranks->Settle()
                      : stopping_ || world.phase == World::Phase::kAbandoned)) {
      continue;
    }
    v1::WorldEvent event;
    event.set_ended(true);
    courier_.Tell(0, entry->first, event);
    worlds_.erase(entry);
  }
  return worlds_.empty();
}

const v1::Assignment* SpawnedRanks::Find(uint32_t world) const {
  const auto found = worlds_.find(world);
  return found != worlds_.end() ? &found->second.assignment : nullptr;
}

void SpawnedRanks::AddStatus(v1::NodeStatus& status) const {
  for (const auto& [id, world] : worlds_) {
    if (!world.ranks) continue;
    v1::NodeStatus own;
    world.ranks->AddStatus(own);
    v1::WorldStatus& spawned = *status.add_spawned();
    spawned.set_number(world.assignment.spec().world_number());
    *spawned.mutable_programs() = world.assignment.spec().programs();
    spawned.mutable_ranks()->Swap(own.mutable_ranks());
  }
}

}  // namespace mpid::daemon
