#include "daemon/inspect/tracer.h"

#include <cstring>
#include <utility>

#include "ops/endpoint/node.h"
#include "proto/v1/trace.pb.h"
#include "shm/segment.h"
#include "shm/wait/patience.h"
#include "trace/activity.h"
#include "trace/lane.h"

namespace mpid::daemon {
namespace {

constexpr int kProbes = 32;
constexpr std::chrono::milliseconds kBusyInterval(1);
constexpr std::chrono::milliseconds kIdleInterval(10);

ops::Node& ThisNode() { return shm::Segment::Current().root<ops::Node>(); }

void AddFunctionNames(v1::TraceBatch& batch) {
  // Pairs with the store of a rank, which publishes them before it has a lane.
  const shm::Ref<char> names(ThisNode().function_names.load(std::memory_order_acquire));
  for (const char* name = names.get(); *name != '\0'; name += std::strlen(name) + 1) {
    batch.add_functions(name);
  }
}

void AddTotals(const trace::Lane& lane, v1::TraceBatch& batch) {
  for (uint32_t function = 0; function < lane.function_count; ++function) {
    const trace::CallTotals& totals = lane.totals.get()[function];
    if (totals.calls == 0) continue;
    v1::CallTotals& added = *batch.add_totals();
    added.set_function(function);
    added.set_calls(totals.calls);
    added.set_nanoseconds(totals.nanoseconds);
    added.set_bytes(totals.bytes);
  }
}

}  // namespace

Tracer::Tracer(os::EventLoop& loop, const v1::Assignment& job, Events events)
    : loop_(loop), job_(job), events_(std::move(events)) {}

absl::Status Tracer::Start() {
  const v1::Settings& settings = job_.spec().settings();
  if (!settings.trace() && !settings.profile()) return absl::OkStatus();
  try {
    hub_ = shm::Pool().New<trace::Hub>();
  } catch (const shm::SegmentError& error) {
    return absl::ResourceExhaustedError(error.what());
  }
  hub_->profiles = settings.profile();
  ThisNode().trace_hub = shm::RefTo(hub_).offset();
  if (!settings.trace() || job_.node() == 0) clock_offset_ = 0;
  if (!settings.trace()) return absl::OkStatus();
  hub_->capacity = (uint64_t{settings.trace_buffer_kib()} << 10) / sizeof(trace::Record);
  trace::worker_hub.store(hub_, std::memory_order_release);
  if (job_.node() != 0) {
    probes_left_ = kProbes;
    Probe();
  }
  Tick();
  return absl::OkStatus();
}

void Tracer::Probe() {
  v1::ClockProbe probe;
  probe.set_asker(job_.node());
  probe.set_asked_at(shm::MonotonicNanoseconds());
  Relay(0, probe);
}

void Tracer::Relay(uint32_t node, const v1::ClockProbe& probe) const {
  v1::Report report;
  report.mutable_relay()->set_node(node);
  *report.mutable_relay()->mutable_clock() = probe;
  events_.report(report);
}

void Tracer::Obey(const v1::ClockProbe& probe) {
  const uint64_t now = shm::MonotonicNanoseconds();
  if (!probe.has_answered_at()) {
    v1::ClockProbe answer = probe;
    answer.set_answered_at(now);
    return Relay(probe.asker(), answer);
  }
  if (probes_left_ == 0) return;
  // The answer was given at some time during the round trip, so the shortest one says the most.
  if (const uint64_t round_trip = now - probe.asked_at(); round_trip < shortest_round_trip_) {
    shortest_round_trip_ = round_trip;
    const bool same_clock = probe.asked_at() <= probe.answered_at() && probe.answered_at() <= now;
    clock_offset_ =
        same_clock ? 0 : static_cast<int64_t>(probe.answered_at() - now + round_trip / 2);
  }
  if (--probes_left_ != 0) Probe();
}

void Tracer::Tick() {
  const bool busy = probes_left_ != 0 || Drain(Extent::kUntilCongested);
  timer_ = loop_.After(busy ? kBusyInterval : kIdleInterval, [this] { Tick(); });
}

void Tracer::Finish() {
  Drain(Extent::kWithTotals);
  trace::worker_hub.store(nullptr, std::memory_order_release);
  timer_.reset();
  hub_ = nullptr;
}

void Tracer::FindNewLanes() {
  // Pairs with the exchange in Hub::Add.
  const shm::Ref<trace::Lane> newest(hub_->newest.load(std::memory_order_acquire));
  for (auto lane = newest; lane && lane.get() != newest_; lane = lane->older) {
    sources_.push_back({lane.get(), static_cast<uint32_t>(sources_.size())});
  }
  newest_ = newest.get();
}

bool Tracer::Drain(Extent extent) {
  if (hub_ == nullptr || !clock_offset_) return false;
  probes_left_ = 0;  // All of a node's records are shifted alike.
  FindNewLanes();
  bool any = false;
  for (size_t turns = sources_.size(); turns > 0; --turns) {
    if (extent == Extent::kUntilCongested && events_.congested()) return true;
    const Source source = sources_.front();
    if (extent == Extent::kWithTotals || !source.lane->empty()) {
      Send(source, extent == Extent::kWithTotals);
      any = true;
    }
    sources_.pop_front();
    sources_.push_back(source);
  }
  return any;
}

void Tracer::Send(const Source& source, bool with_totals) {
  trace::Lane& lane = *source.lane;
  v1::TraceBatch batch;
  batch.set_worker(uint64_t{job_.spec().id()} << 32 | job_.node());
  batch.set_host(job_.spec().nodes(static_cast<int>(job_.node())).name());
  batch.set_clock_offset(clock_offset_.value_or(0));
  batch.set_lane(source.number);
  if (lane.of_rank) batch.set_world(lane.world);
  batch.set_rank(lane.rank);
  batch.set_pid(lane.pid);
  if (lane.of_rank && !std::exchange(named_functions_, true)) AddFunctionNames(batch);
  batch.set_records(lane.Take());
  if (with_totals) {
    AddTotals(lane, batch);
    batch.set_dropped(lane.dropped.load(std::memory_order_relaxed));
  }
  v1::Report report;
  report.mutable_output()->set_stream(trace::kStream);
  report.mutable_output()->set_data(batch.SerializeAsString());
  events_.report(report);
}

}  // namespace mpid::daemon
