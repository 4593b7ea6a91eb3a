#include "daemon/worker/dynamic/spawner.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/worker/dynamic/spawned_ranks.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

v1::WorldEvent Event(void (v1::WorldEvent::*set)(bool)) {
  v1::WorldEvent event;
  (event.*set)(true);
  return event;
}

}  // namespace

Spawner::Spawner(os::EventLoop& loop, const v1::Assignment& job, uint32_t cpus, Courier& courier,
                 std::function<void(bool)> keep_job)
    : loop_(loop),
      job_(job),
      cpus_(cpus),
      courier_(courier),
      keep_job_(std::move(keep_job)),
      universe_(job.spec(), cpus) {}

// With no nodes yet, and no more of the context than is the world's own.
v1::Assignment Spawner::Describe(const v1::SpawnRequest& request) const {
  v1::Assignment world;
  world.set_protocol_version(job_.protocol_version());
  v1::JobSpec& spec = *world.mutable_spec() = job_.spec();
  spec.set_id(proto::NewWorldId());
  uint32_t ranks = 0;
  for (const Universe::Host& host : universe_.hosts()) ranks += host.ranks;
  spec.set_universe_size(UniverseSize(job_.spec(), ranks, cpus_));
  spec.clear_programs();
  spec.clear_nodes();
  for (const v1::SpawnedProgram& program : request.programs()) {
    *spec.add_programs() = program.program();
    *world.mutable_context()->add_programs() = program.context();
  }
  world.mutable_context()->set_parent_port(request.port());
  return world;
}

void Spawner::Spawn(const v1::SpawnRequest& request, uint32_t spawners_node, OnAnswer reply) {
  absl::StatusOr<Universe::Seats> seats = universe_.Take(request, spawners_node);
  if (!seats.ok()) return reply(Refusal(std::string(seats.status().message())));
  v1::Assignment assignment = Describe(request);
  const uint32_t id = assignment.spec().id();
  World& world = worlds_[id] = {.number = ++last_number_,
                                .port = request.port(),
                                .reply = std::move(reply),
                                .seats = *std::move(seats)};
  keep_job_(true);
  if (std::all_of(world.seats.begin(), world.seats.end(),
                  [this](size_t seat) { return universe_.hosts()[seat].node.has_value(); })) {
    return Prepare(std::move(assignment), world);
  }
  if (const absl::Status started = LaunchApart(std::move(assignment), world); !started.ok()) {
    world.reply(Refusal(std::string(started.message())));
    Finish(id);
  }
}

void Spawner::Prepare(v1::Assignment assignment, World& world) {
  v1::JobSpec& spec = *assignment.mutable_spec();
  spec.set_world_number(world.number);
  spec.set_launch(v1::LAUNCH_DAEMONS);  // Whoever started the job, its workers start these.
  spec.clear_hosts();
  for (const v1::Node& node : job_.spec().nodes()) spec.add_nodes()->set_name(node.name());
  for (uint32_t rank = 0; rank < world.seats.size(); ++rank) {
    const uint32_t node = universe_.hosts()[world.seats[rank]].node.value_or(0);
    spec.mutable_nodes(static_cast<int>(node))->add_ranks(rank);
    world.running.insert(node);
  }
  for (const Universe::Host& host : universe_.hosts()) {
    if (host.node && !host.lost) world.unprepared.insert(*host.node);
  }
  const uint32_t id = spec.id();
  v1::WorldEvent event;
  *event.mutable_prepare() = std::move(assignment);
  courier_.Tell(std::nullopt, id, std::move(event));
}

absl::Status Spawner::LaunchApart(v1::Assignment assignment, World& world) {
  v1::JobSpec& spec = *assignment.mutable_spec();
  spec.set_launcher_pid(getpid());
  spec.set_launch(LaunchOfOffshoot(job_.spec()));
  spec.set_virtual_nodes(false);
  std::map<std::string, v1::Node*> nodes;
  const auto node_called = [&](const std::string& name) {
    v1::Node*& node = nodes[name];
    if (node == nullptr) (node = spec.add_nodes())->set_name(name);
    return node;
  };
  const std::string own = FirstHostOf(job_.spec());
  node_called(own);
  for (uint32_t rank = 0; rank < world.seats.size(); ++rank) {
    const Universe::Host& host = universe_.hosts()[world.seats[rank]];
    node_called(host.node && job_.spec().virtual_nodes() ? own : host.name)->add_ranks(rank);
  }
  *assignment.mutable_context() = ContextOfWorld(job_.context(), assignment.context());
  assignment.mutable_context()->set_secret(proto::NewSecret());
  world.offshoot =
      std::make_unique<Offshoot>(loop_, world.number, std::bind_front(&Courier::Report, &courier_));
  return world.offshoot->Start(assignment);
}

void Spawner::Hear(const v1::WorldEvent& event) {
  if (!worlds_.contains(event.world())) return;
  if (event.has_prepared()) OnPrepared(event.world(), event.node());
  if (event.has_trouble()) OnTrouble(event.world(), event.trouble());
  if (event.has_ended()) OnEnded(event.world(), event.node());
}

void Spawner::OnPrepared(uint32_t id, uint32_t node) {
  World& world = worlds_.at(id);
  if (world.unprepared.erase(node) != 0 && world.unprepared.empty() && !world.abandoned) {
    courier_.Tell(std::nullopt, id, Event(&v1::WorldEvent::set_start));
  }
}

void Spawner::NoteCaller(const std::string& port) {
  for (auto& [id, world] : worlds_) {
    if (world.port != port || !world.reply) continue;
    if (!world.offshoot) courier_.Tell(std::nullopt, id, Event(&v1::WorldEvent::set_ready));
    std::exchange(world.reply, nullptr)({});
  }
}

void Spawner::OnTrouble(uint32_t id, const std::string& cause, int exit_status) {
  World& world = worlds_.at(id);
  if (world.abandoned) return;
  if (world.reply) {
    world.abandoned = true;
    if (!world.offshoot) courier_.Tell(std::nullopt, id, Event(&v1::WorldEvent::set_abandon));
    return std::exchange(world.reply, nullptr)(Refusal(cause));
  }
  v1::Report report;
  v1::Failure& failure = *report.mutable_failure();
  failure.set_exit_status(exit_status);
  failure.set_cause(world.offshoot ? absl::StrCat("in spawned world ", world.number, ": ", cause)
                                   : cause);
  failure.set_others_may_finish(world.offshoot &&
                                job_.spec().settings().survival() != v1::SURVIVAL_NONE);
  courier_.Report(report);
}

void Spawner::OnEnded(uint32_t id, uint32_t node) {
  World& world = worlds_.at(id);
  if (world.running.erase(node) == 0 || !world.running.empty()) return;
  if (world.reply) OnTrouble(id, "the program has ended without connecting to its parents");
  courier_.Tell(std::nullopt, id, Event(&v1::WorldEvent::set_over));
  Finish(id);
}

void Spawner::Finish(uint32_t id) {
  universe_.Vacate(worlds_.extract(id).mapped().seats);
  keep_job_(false);
}

void Spawner::Lose(uint32_t node) {
  universe_.Lose(node);
  std::vector<uint32_t> ids;
  ids.reserve(worlds_.size());
  for (const auto& [id, world] : worlds_) ids.push_back(id);
  for (const uint32_t id : ids) {
    if (const World& world = worlds_.at(id); world.reply && world.running.contains(node)) {
      OnTrouble(id, "the job has lost " +
                        proto::Printable(job_.spec().nodes(static_cast<int>(node)).name()));
    }
    OnPrepared(id, node);
    OnEnded(id, node);
  }
}

void Spawner::PassOn(const v1::Order& order) {
  for (auto& [id, world] : worlds_) {
    if (world.offshoot) world.offshoot->Send(order);
  }
}

void Spawner::SetPaused(bool paused) {
  for (auto& [id, world] : worlds_) {
    if (world.offshoot) world.offshoot->SetPaused(paused);
  }
}

bool Spawner::Settle() {
  bool any_left = false;
  for (auto next = worlds_.begin(); next != worlds_.end();) {
    const auto& [id, world] = *next++;
    if (!world.offshoot) continue;
    const v1::Outcome* outcome = world.offshoot->outcome();
    if (outcome == nullptr) {
      any_left = true;
      continue;
    }
    if (outcome->exit_status() != 0) {
      OnTrouble(id, absl::StrJoin(outcome->causes(), "; "), outcome->exit_status());
    } else if (world.reply) {
      OnTrouble(id, "the program has ended without calling MPI_Init");
    }
    Finish(id);
  }
  return !any_left;
}

}  // namespace mpid::daemon
