#include "daemon/worker/dynamic/dynamics.h"

#include <utility>

#include "daemon/worker/dynamic/worker_requests.h"

namespace mpid::daemon {

Dynamics::Dynamics(os::EventLoop& loop, const v1::Assignment& job,
                   const std::vector<uint32_t>& data_nodes, Events events)
    : loop_(loop),
      job_(job),
      events_(std::move(events)),
      courier_(job.node(), events_.report),
      spawned_(loop, job, data_nodes, courier_, calls()),
      directory_(
          loop, job.spec(), courier_,
          {.tell_daemon = events_.tell_daemon, .on_port_wanted = [this](const std::string& port) {
             if (spawner_) spawner_->NoteCaller(port);
           }}) {}

RankCalls Dynamics::calls() {
  return {
      .on_worker_request =
          [this](ops::ProcessId rank, std::vector<shm::UniqueFd> descriptors) {
            if (!holds_ || !ports_) return;
            const v1::Assignment* world = spawned_.Find(rank.world);
            RunWorkerRequest({job_, world != nullptr ? *world : job_, ThisMachine().usable_cpus,
                              data_plane_->worlds(), courier_, *holds_, *ports_},
                             rank, std::move(descriptors));
          },
      .on_let_go =
          [this](ops::ProcessId rank, uint32_t world) {
            if (holds_) holds_->Remove(rank, world);
          },
      .on_ended =
          [this](ops::ProcessId rank) {
            if (holds_) holds_->RemoveAll(rank);
            if (ports_) ports_->CloseAll(rank);
          },
      .observer = events_.observer,
  };
}

void Dynamics::Serve(DataPlane* data_plane) {
  data_plane_ = data_plane;
  spawned_.Serve(data_plane);
  if (data_plane == nullptr) {
    stopping_ = true;
    holds_.reset();
    ports_.reset();
    return;
  }
  holds_.emplace(loop_, data_plane->worlds(), events_.on_other_job_lost);
  ports_.emplace(job_, data_plane->worlds(), courier_);
}

Spawner& Dynamics::spawner() {
  if (!spawner_)
    spawner_.emplace(loop_, job_, ThisMachine().usable_cpus, courier_, events_.keep_job);
  return *spawner_;
}

void Dynamics::Obey(const v1::DynamicOrder& order) {
  if (stopping_) return;
  if (order.has_commission()) return Perform(order.commission());
  if (order.has_answer()) return courier_.Deliver(order.answer());
  const v1::WorldEvent& event = order.event();
  spawned_.Obey(event);
  if (spawner_) spawner_->Hear(event);
  if (event.has_over() && holds_) holds_->NoteEnd(event.world());
}

void Dynamics::Perform(const v1::Commission& commission) {
  const OnAnswer reply = courier_.ReplyTo(commission);
  switch (commission.kind_case()) {
    case v1::Commission::kSpawn:
      return spawner().Spawn(commission.spawn(), commission.node(), reply);
    case v1::Commission::kPublish:
      return directory_.Publish(commission.publish(), reply);
    case v1::Commission::kUnpublish:
      return directory_.Unpublish(commission.unpublish(), reply);
    case v1::Commission::kLookUp:
      return directory_.LookUp(commission.look_up(), reply);
    case v1::Commission::kFindPort:
      return directory_.FindPort(commission.find_port(), reply);
    case v1::Commission::kOwnPort:
      return reply(ports_ ? ports_->Introduce(commission.own_port()) : Refusal("it is closed"));
    case v1::Commission::KIND_NOT_SET:
      return;
  }
}

void Dynamics::Hear(const v1::DaemonMessage& message) { directory_.Hear(message); }

void Dynamics::OnOtherJobGone(uint32_t job, const std::string& cause) {
  if (holds_) holds_->NoteEnd(job, cause);
}

void Dynamics::Lose(uint32_t node) {
  courier_.Lose(node);
  spawner().Lose(node);
}

void Dynamics::Signal(int signal) {
  spawned_.ForEach([signal](LocalRanks& ranks) { ranks.Signal(signal); });
  v1::Order order;
  order.set_signal(signal);
  if (spawner_) spawner_->PassOn(order);
}

void Dynamics::Stop(bool at_once) {
  stopping_ = true;
  spawned_.Stop(at_once);
  v1::Order order;
  order.mutable_stop()->set_at_once(at_once);
  if (spawner_) spawner_->PassOn(order);
}

void Dynamics::SetPaused(bool paused) {
  spawned_.SetPaused(paused);
  if (spawner_) spawner_->SetPaused(paused);
}

bool Dynamics::Settle() {
  const bool apart_have_ended = !spawner_ || spawner_->Settle();
  return spawned_.Settle() && apart_have_ended;
}

}  // namespace mpid::daemon
